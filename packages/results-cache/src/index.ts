export { createResultsCache, type ResultsCacheOptions } from './results-cache';
