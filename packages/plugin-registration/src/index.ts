export { pluginRegistration, type PluginRegistrationOptions } from './plugin-registration';
