// Generated from proto/ by `npm run generate`. Do not edit.
import type { Schema } from '@podwright/grpc-wire';
export type InfoRequest = Record<never, never>;
export type PluginInfo = { type: string; name: string; endpoint: string; supportedVersions: string[] };
export type RegistrationStatus = { pluginRegistered: boolean; error: string };
export type RegistrationStatusResponse = Record<never, never>;
export type Calls = {
  GetInfo: { request: InfoRequest; response: PluginInfo; stream: false };
  NotifyRegistrationStatus: { request: RegistrationStatus; response: RegistrationStatusResponse; stream: false };
};
export const schema: Schema<Calls> = {
  enums: {
  },
  messages: {
    InfoRequest: {  },
    PluginInfo: { 1: ['type', 'string'], 2: ['name', 'string'], 3: ['endpoint', 'string'], 4: ['supportedVersions', 'string', 'repeated'] },
    RegistrationStatus: { 1: ['pluginRegistered', 'bool'], 2: ['error', 'string'] },
    RegistrationStatusResponse: {  },
  },
  calls: {
    GetInfo: ['pluginregistration.Registration', 'InfoRequest', 'PluginInfo'],
    NotifyRegistrationStatus: ['pluginregistration.Registration', 'RegistrationStatus', 'RegistrationStatusResponse'],
  },
};
