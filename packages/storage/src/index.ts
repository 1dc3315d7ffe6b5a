export { storage, type StorageOptions } from './storage';
