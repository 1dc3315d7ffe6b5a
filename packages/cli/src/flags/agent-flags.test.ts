import { readConfiguration } from '@podwright/kubelet';
import { Command } from 'commander';
import { expect, it } from 'vitest';
import { agentFlagsOf, agentOptions } from './agent-flags';

it('reads flags as the kubelet does: lists and maps add up, a switch stands alone, and -v takes =', async () => {
  const command = new Command().exitOverride();
  for (const option of agentOptions()) command.addOption(option);
  const typed = `--node-labels=a=1,b= --node-labels=c=3 --node-ip=10.0.0.1,fd00::1 --port 4 --provider-id=
    --feature-gates=B=false --feature-gates=C=true -v=4 --anonymous-auth --unsafe-host-processes`;
  const { kubelet } = agentFlagsOf(command.parse(typed.split(/\s+/), { from: 'user' }));
  expect((await readConfiguration({}, kubelet)).values).toMatchObject({
    nodeLabels: { a: '1', b: '', c: '3' },
    nodeIp: ['10.0.0.1', 'fd00::1'],
    port: 4,
    providerID: undefined,
    featureGates: { B: false, C: true },
    'logging.verbosity': 4,
    'authentication.anonymous.enabled': true,
    unsafeHostProcesses: true,
  });
});
