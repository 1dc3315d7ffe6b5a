import type { Plugin } from '@podwright/contracts';
import { loadBackend, RUNTIMES, suppliedBackend, type Backend } from '../backend';
import { feature } from '../feature';
import { oneOf, text } from '../settings/kinds';
import { optional, type Values } from '../settings/setting';
import { LOG_LIMITS, logLimits } from './housekeeping';

const settings = {
  runtime: optional(oneOf(...RUNTIMES), { flag: 'runtime', flagOnly: true }),
  containerRuntimeEndpoint: optional(text, { flag: 'container-runtime-endpoint' }),
  podInfraContainerImage: optional(text, { flag: 'pod-infra-container-image', flagOnly: true }),
  ...LOG_LIMITS,
};

/** It is made before the other features, which ask what it can do. */
export async function backendOf(values: Values<typeof settings>, userPlugins: Plugin[]): Promise<Backend> {
  const options = { ...values, logRotation: logLimits(values) };
  return suppliedBackend(userPlugins, values) ?? loadBackend(values.runtime ?? 'cri', options);
}

export const runtime = feature({ name: 'cri-runtime', settings, create: (_, { backend }) => backend });
