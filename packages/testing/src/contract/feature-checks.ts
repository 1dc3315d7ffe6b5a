import assert from 'node:assert/strict';
import { hasCode, type ResourceLimits } from '@podwright/contracts';
import { rejectsWith, UNKNOWN_ID, type Check } from './check-context';
import { needs, outputOf } from './inside-checks';

const MiB = 2 ** 20;
const LIMIT_FILES = 'memory.max cpu.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us';

/** A field must take effect unless the runtime says that its daemon cannot do it. */
async function unlessUnsupported(check: () => Promise<void>): Promise<void> {
  await check().catch((error: unknown) => {
    if (!hasCode(error, 'unsupported')) throw error;
  });
}

/** The members and fields that a runtime has only if it declares their capability. */
export const featureChecks: Check[] = [
  {
    name: 'raises and lowers the limits of a running instance',
    applies: (fixture) => needs('resize')(fixture) && 'exec' in fixture.runtime,
    async run({ runtime, serve, signal }) {
      const limits = (size: number): ResourceLimits => ({
        memoryBytes: size * MiB,
        cpuQuotaMicros: size * 1000,
        cpuPeriodMicros: 100_000,
      });
      const id = await serve(0, { resources: limits(64) });
      for (const size of [96, 48, 48]) {
        await runtime.updateResources!(id, limits(size), signal);
        const read = ['sh', '-c', `cd /sys/fs/cgroup; cat ${LIMIT_FILES} 2>/dev/null`];
        assert.match((await runtime.exec!(id, read, { signal })).output, new RegExp(`^${size * MiB}\n${size}000\\b`));
      }
      await rejectsWith('not-found', runtime.updateResources!(UNKNOWN_ID, limits(64), signal));
    },
  },
  {
    name: 'gives a container a device under another name',
    applies: needs('devices'),
    async run(context) {
      const devices = [{ hostPath: '/dev/zero', containerPath: '/dev/widget', permissions: 'r' }];
      assert.match(await outputOf(context, 'head -c 5 /dev/widget | wc -c', { devices }), /^\s*5\n$/);
    },
  },
  {
    name: 'does not start a container without a CDI device that it names',
    applies: needs('cdiDevices'),
    run: ({ start }) => assert.rejects(start({}, { cdiDevices: ['contract.invalid/absent=0'] }), /CDI|cdi/),
  },
  {
    name: 'refuses a handler that it lacks, and does not use the default one',
    applies: needs('runtimeHandlers'),
    async run({ sandbox, observe }) {
      await rejectsWith('unsupported', sandbox({ runtimeHandler: 'absent' }));
      assert.deepEqual((await observe())?.sandboxes ?? [], []);
    },
  },
  {
    name: 'maps the users of a pod, or says that it cannot',
    applies: needs('userNamespaces'),
    run: (context) =>
      unlessUnsupported(async () => {
        await context.sandbox({ userNamespace: { hostId: 655_360, length: 65_536 } });
        const maps = await outputOf(context, 'cat /proc/self/uid_map /proc/self/gid_map');
        assert.match(maps, /^(\s*0\s+655360\s+65536\n){2}$/);
      }),
  },
  {
    name: 'gives a user only the groups that the pod names, or says that it cannot',
    applies: needs('strictGroups'),
    run: (context) =>
      unlessUnsupported(async () => {
        const security = { runAsUser: 0, runAsGroup: 0, supplementalGroups: [3456], strictGroups: true };
        assert.equal(await outputOf(context, 'id -G', { security }), '0 3456\n');
      }),
  },
  {
    name: 'makes the mounts under a mount read-only, or says that it cannot',
    applies: needs('recursiveReadOnly'),
    async run(context) {
      // Any Linux has mounts under this folder.
      const mount = { hostPath: '/dev', containerPath: '/tree', readOnly: true };
      const table = (name: string, recursiveReadOnly: 'IfPossible' | 'Enabled'): Promise<string> =>
        outputOf(context, 'grep " /tree/" /proc/mounts', { name, mounts: [{ ...mount, recursiveReadOnly }] });
      assert.notEqual(await table('optional', 'IfPossible'), '');
      await unlessUnsupported(async () =>
        assert.match(await table('required', 'Enabled'), /^(\S+ \S+ \S+ ro\b.*\n)+$/),
      );
    },
  },
  {
    name: 'lists its images, and removes one that is gone',
    applies: ({ runtime, image }) => runtime.capabilities.imageRemoval && image,
    async run({ runtime: { images }, fixture, signal }) {
      const found = await images!.find(fixture.image!, signal);
      const listed = (await images!.list!(signal)).find(({ id }) => id === found?.id);
      assert.ok(listed?.names.length, `${fixture.image} is not listed with a name`);
      await images!.remove!(`sha256:${UNKNOWN_ID}`, signal);
    },
  },
  {
    name: 'tells the CPU and memory that a running instance uses',
    applies: needs('stats'),
    async run({ runtime, start, until, signal }) {
      const id = await start(['sh', '-c', 's=0123456789abcdef; for i in $(seq 19); do s=$s$s; done; sleep 600 & wait']);
      await until('a working set of 8 MiB', async () => {
        const usage = await runtime.stats!.usage(id, signal);
        return usage && usage.cpuNanoseconds > 0 && usage.workingSetBytes >= 8 * MiB;
      });
    },
  },
];
