import { silentLog, type Pod } from '@podwright/contracts';
import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { podYaml } from '../read.test-kit';
import { createFileTracker } from './file-tracker';

const WEB = podYaml('args: [serve]\nworkingDir: /srv/web');
const EDITED = podYaml('args: [other]');

function start(restored: Pod[] = []) {
  const clock = createManualClock();
  const warnings: string[] = [];
  const tracker = createFileTracker({
    nodeName: 'Edge',
    clock,
    restored,
    log: { ...silentLog, warn: (line) => warnings.push(line) },
  });
  /** The pods after the folder has held these files for this long. */
  async function holding(files: Record<string, string>, ms = 0) {
    const folder = new Map(Object.entries(files).map(([path, text]) => [path, { path, content: Buffer.from(text) }]));
    await tracker.update(folder);
    await clock.advance(ms);
    return (await tracker.update(folder)).pods;
  }
  return { holding, warnings };
}
const uids = (pods: Pod[]) => pods.map(({ metadata }) => metadata.uid);

it('names, marks and binds a pod as the kubelet does', async () => {
  const [{ metadata, spec }] = await start().holding({ web: WEB });
  const annotations = { 'kubernetes.io/config.source': 'file', 'kubernetes.io/config.hash': metadata.uid };
  expect(metadata).toMatchObject({ name: 'web-edge', namespace: 'default', annotations });
  expect(spec).toMatchObject({ nodeName: 'Edge', tolerations: [{ operator: 'Exists', effect: 'NoExecute' }] });
});

it('replaces a pod once its file has stayed changed, and removes it once the file has stayed away', async () => {
  const { holding } = start();
  const before = await holding({ web: WEB });
  expect(await holding({ web: EDITED }, 499)).toEqual(before);
  const after = await holding({ web: EDITED }, 1);
  expect(after[0]!.spec.containers[0]!.args).toEqual(['other']);
  expect(uids(after)).not.toEqual(uids(before));
  expect(await holding({}, 499)).toEqual(after);
  expect(await holding({}, 1)).toEqual([]);
});

it('keeps the pod when its file is laid out anew or renamed', async () => {
  const { holding, warnings } = start();
  const before = await holding({ web: WEB });
  expect(await holding({ web: `# why\n${podYaml('workingDir: "/srv/web"\nargs:\n- serve')}` }, 60_000)).toEqual(before);
  expect(uids(await holding({ moved: WEB }, 60_000))).toEqual(uids(before));
  expect(warnings).toEqual([]);
});

it('keeps the pod wherever a write of its file stalls', async () => {
  const { holding } = start();
  const before = await holding({ web: WEB });
  for (let length = 0; length < WEB.length; length++) {
    expect(await holding({ web: WEB.slice(0, length) }, 19_000)).toEqual(before);
  }
});

it('accepts a file truncated between lines, after a longer wait', async () => {
  const { holding } = start();
  await holding({ web: WEB });
  expect((await holding({ web: podYaml() }, 20_000))[0]!.spec.containers[0]!.args).toBeUndefined();
});

it.each([podYaml('arg: [a]'), 'a: [', 'apiVersion: v1\nkind: Service\n', WEB.slice(0, -3)])(
  'keeps the pod through a broken edit, and says so once (%#)',
  async (broken) => {
    const { holding, warnings } = start();
    const before = await holding({ web: WEB });
    expect(await holding({ web: broken }, 600_000)).toEqual(before);
    expect(warnings).toEqual([expect.stringMatching(/^web.*runs on/)]);
  },
);

it("keeps an earlier agent's pod whose file is broken, and not one whose file is gone", async () => {
  const restored = await start().holding({ web: WEB, db: podYaml('', '', 'db') });
  expect(await start(restored).holding({ web: 'a: [' }, 60_000)).toEqual([restored[0]]);
});

it('lets no second file take the name of a running pod', async () => {
  const { holding, warnings } = start();
  const before = await holding({ web: WEB });
  expect(await holding({ copy: EDITED, web: WEB }, 60_000)).toEqual(before);
  expect(warnings).toEqual([expect.stringContaining('copy is not used')]);
});
