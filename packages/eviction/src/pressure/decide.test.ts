import { describe, expect, it } from 'vitest';
import { CRITICAL, iso, Mi, podNamed, statsOf } from '../node.test-kit';
import { decideEviction } from './decide';
import { evictionPolicy } from './policy';

const memory = (available, at = 0) => ({
  time: iso(at),
  availableBytes: available * Mi,
  workingSetBytes: (1000 - available) * Mi,
});
const disk = (available, inodesFree = 100, at = 0) => ({
  time: iso(at),
  availableBytes: available * Mi,
  capacityBytes: 1000 * Mi,
  inodesFree,
  inodes: 100,
});

/** Each of `pods` is `[pod, usage, source]`. */
function decide(node, pods = [], { settings = {}, now = 0, measuredAt = now, ...rest } = {}) {
  const stats = pods.flatMap(([pod, usage]) => (usage ? statsOf(pod.metadata.uid, usage.at ?? measuredAt, usage) : []));
  const candidates = pods.map(([pod, , source]) => ({ pod, source }));
  return decideEviction({
    policy: evictionPolicy(settings),
    summary: { node, pods: stats },
    pods: candidates,
    now,
    ...rest,
  });
}

function order(node, pods, options) {
  const name = decide(node, pods, options).victim?.pod.metadata.name;
  const rest = pods.filter(([pod]) => pod.metadata.name !== name);
  return name ? [name, ...order(node, rest, options)] : [];
}

describe('thresholds', () => {
  const pids = { rlimit: { time: iso(0), maxpid: 1000, curproc: 950 } };

  it.each([
    [{ memory: memory(100), fs: disk(100, 5), runtime: { imageFs: disk(150, 5) }, ...pids }, undefined, []],
    [{ memory: memory(99) }, undefined, ['MemoryPressure']],
    [{ systemContainers: [{ name: 'pods', memory: memory(99) }] }, undefined, ['MemoryPressure']],
    [{ fs: disk(99) }, undefined, ['DiskPressure']],
    [{ fs: disk(500, 4) }, undefined, ['DiskPressure']],
    [{ runtime: { imageFs: disk(149) } }, undefined, ['DiskPressure']],
    [{ fs: { ...disk(500, 0), inodes: 0 } }, { 'nodefs.inodesFree': 1000 }, []],
    [{ ...pids, fs: disk(1) }, { 'pid.available': '10%' }, ['PIDPressure']],
    [{ memory: memory(74) }, { 'memory.available': '7.5%' }, ['MemoryPressure']],
    [{ memory: memory(1), fs: disk(1) }, { 'memory.available': '100%', 'nodefs.available': '0%' }, []],
  ])('%# gives the conditions of the signals that are below theirs', (node, hard, conditions) => {
    expect(decide(node, [], { settings: { hard } }).conditions).toEqual(conditions);
  });

  it.each([
    ['missing', {}],
    ['without its amount', { memory: { time: iso(0), workingSetBytes: Mi } }],
    ['stale', { memory: memory(1, -6000) }],
    ['from before the clock was set back', { memory: memory(1, 60_000) }],
  ])('are not met by a figure that is %s', (_, node) => {
    const { conditions, victim } = decide(node, [[podNamed('a'), { memory: 900 }]]);
    expect([conditions, victim]).toEqual([[], undefined]);
  });

  function follow(settings, steps) {
    let previous;
    return steps.map(([now, available]) => {
      previous = decide({ memory: memory(available, now) }, [[podNamed('a'), { memory: 5 }]], {
        settings,
        now,
        previous,
      });
      return [previous.conditions.length > 0, previous.victim?.eviction.graceSeconds];
    });
  }

  it('that are soft raise the condition at once, and evict only when met for all of the grace period', () => {
    const soft = { soft: { 'memory.available': '300Mi' }, softGracePeriodMs: { 'memory.available': 30 } };
    const steps = [
      [0, 200],
      [29, 400],
      [30, 200],
      [59, 200],
      [60, 200],
      [61, 50],
    ];
    expect(follow({ ...soft, maxPodGraceSeconds: 20, pressureTransitionPeriodMs: 0 }, steps)).toEqual([
      [true, undefined],
      [false, undefined],
      [true, undefined],
      [true, undefined],
      [true, 20],
      [true, 1],
    ]);
  });

  it('stay met up to the minimum reclaim, and their condition for the transition period', () => {
    const settings = { minimumReclaim: { 'memory.available': '50Mi' }, pressureTransitionPeriodMs: 100 };
    expect(
      follow(settings, [
        [0, 120],
        [1, 90],
        [2, 120],
        [3, 150],
        [101, 120],
        [102, 120],
      ]),
    ).toEqual([
      [false, undefined],
      [true, 1],
      [true, 1],
      [true, undefined],
      [true, undefined],
      [false, undefined],
    ]);
  });

  it.each([
    [
      { hard: { 'memory.availble': '1Gi' } },
      /evictionHard: "memory.availble" is not a signal. Did you mean memory.available/,
    ],
    [{ hard: { 'nodefs.available': '120%' } }, /evictionHard\["nodefs.available"\] must be/],
    [{ hard: { 'memory.available': '1GB' } }, /evictionHard\["memory.available"\] must be/],
    [{ soft: { 'memory.available': '1Gi' } }, /evictionSoftGracePeriod needs a duration/],
  ])('refuse %j', (settings, message) => expect(() => evictionPolicy(settings)).toThrow(message));
});

describe('the victim', () => {
  const short = { memory: memory(50) };
  const requesting = (name, size, priority) => podNamed(name, { requests: { memory: `${size}Mi` }, priority });

  it('is above its request, then of the lowest priority, then furthest above', () => {
    const pods = [
      [requesting('modest', 500, -5), { memory: 400 }],
      [requesting('important', 5, 1000), { memory: 300 }],
      [requesting('large', 190, 10), { memory: 200 }],
      [requesting('greedy', 5, 10), { memory: 20 }],
    ];
    expect(order(short, pods)).toEqual(['greedy', 'large', 'important', 'modest']);
    expect(decide(short, pods).victim).toMatchObject({
      eviction: {
        reason: 'Evicted',
        disruptionTarget: true,
        message:
          'The node was low on resource: memory. Threshold quantity: 100Mi, available: 50Mi. Container app was using 20Mi, request is 5Mi, has larger consumption of memory. ',
      },
      explanation:
        'First of 4 pods for hard memory.available: it used 20Mi with a request of 5Mi, at priority 10. The next used 200Mi with a request of 190Mi, at priority 10.',
    });
  });

  it('is never static or critical, though it may say that it is static', () => {
    const liar = podNamed('liar');
    liar.metadata = { ...liar.metadata, annotations: { 'kubernetes.io/config.source': 'file' } };
    const pods = [
      [podNamed('static'), { memory: 400 }, 'file'],
      [podNamed('critical', { priority: CRITICAL }), { memory: 400 }, 'api'],
      [liar, { memory: 1 }, 'api'],
    ];
    expect(order(short, pods)).toEqual(['liar']);
  });

  it.each([undefined, { memory: 900, at: -6000 }])(
    'is not chosen for a figure of %j, which is waited for a while',
    (usage) => {
      const pods = [
        [podNamed('unknown'), usage],
        [podNamed('known'), { memory: 1 }],
      ];
      const previous = decide(short, pods);
      expect(previous.victim).toBeUndefined();
      expect(order({ memory: memory(50, 5000) }, pods, { now: 5000, previous })).toEqual(['known']);
    },
  );

  it('uses the file system that is short', () => {
    const pods = [
      [podNamed('layer'), { layer: 50, logs: 1 }],
      [podNamed('volume'), { volumes: { data: 20 } }],
    ];
    expect(order({ fs: disk(1) }, pods)).toEqual(['layer', 'volume']);
    expect(order({ fs: disk(1) }, pods, { isImageFsSeparate: true })).toEqual(['volume', 'layer']);
    expect(order({ runtime: { imageFs: disk(1) } }, pods, { isImageFsSeparate: true })).toEqual(['layer']);
  });

  it('has the most inodes or processes among those of the lowest priority', () => {
    const pods = [
      [podNamed('important', { priority: 1 }), { inodes: 99, processes: 99 }],
      [podNamed('files'), { inodes: 50, processes: 2 }],
      [podNamed('forks'), { inodes: 2, processes: 50 }],
    ];
    const settings = { hard: { 'pid.available': 100 } };
    expect(order({ fs: disk(500, 1) }, pods)).toEqual(['files', 'forks', 'important']);
    expect(order({ rlimit: { time: iso(0), maxpid: 200, curproc: 151 } }, pods, { settings })).toEqual([
      'forks',
      'files',
      'important',
    ]);
  });
});
