export { runAndExit } from './command';
