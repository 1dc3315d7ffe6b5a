import { randomUUID } from 'node:crypto';
import type { Pod } from '@podwright/contracts';
import { withDefaults } from '@podwright/pod-model';
import type { Named } from '../../resource';
import { helperProgram } from './program';

export const DEFAULT_HELPER_IMAGE = 'docker.io/library/node:22-alpine';
export const CONTROL_PORT = 10_249;

const IDENTITY = { namespace: 'podwright-system', name: 'podwright-helper' };

/** The helper is Podwright's own, so lists and reports leave it out. */
export const isHelperPod = ({ namespace, name }: Named): boolean =>
  namespace === IDENTITY.namespace && name === IDENTITY.name;

export function helperPod({ image, token }: { image: string; token: string }): Pod {
  const program = helperProgram({ controlPort: CONTROL_PORT, dnsPort: 53, resolvConf: '/etc/resolv.conf' });
  return withDefaults({
    metadata: { ...IDENTITY, uid: randomUUID() },
    spec: {
      dnsPolicy: 'Default',
      terminationGracePeriodSeconds: 2,
      containers: [
        {
          name: 'relay',
          image,
          imagePullPolicy: 'IfNotPresent',
          // Doubled, a dollar sign is safe from the expansion of $(NAME).
          command: ['node', '-e', program.split('$').join('$$')],
          env: [
            { name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
            { name: 'TOKEN', value: token },
          ],
          terminationMessagePolicy: 'FallbackToLogsOnError',
          securityContext: {
            runAsUser: 0,
            readOnlyRootFilesystem: true,
            allowPrivilegeEscalation: false,
            capabilities: { drop: ['ALL'], add: ['NET_ADMIN', 'NET_BIND_SERVICE'] },
          },
        },
      ],
    },
  });
}
