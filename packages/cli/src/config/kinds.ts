import { kinds } from '@podwright/kubelet';

export type { Kind } from '@podwright/kubelet';
export const { address, boolean, duration, integer, listOf, mapOf, oneOf, path, port, quantity, text } = kinds;
