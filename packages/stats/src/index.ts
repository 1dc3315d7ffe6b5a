export { stats, type StatsOptions } from './stats';
