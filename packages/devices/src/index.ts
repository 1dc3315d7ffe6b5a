export { devices, type DevicesOptions } from './devices';
