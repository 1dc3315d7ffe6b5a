// What the simulation draws: a few pods, and a history of things that happen to them and to the agent.
import { SOURCE_ANNOTATION } from '@podwright/pod-model';
import fc from 'fast-check';

const rarely = <T>(value: fc.Arbitrary<T>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 2 }, value);
const flag = rarely(fc.constant(true));
const hook = rarely(fc.constantFrom(0, 1500, 60_000));

const container = fc.record({
  startup: flag,
  liveness: flag,
  readiness: fc.boolean(),
  /** How long each hook takes. */
  postStart: rarely(fc.constantFrom(0, 1500)),
  preStop: hook,
  /** How long it takes to obey SIGTERM, and the code that it then exits with. */
  termMs: fc.constantFrom(0, 1000, 60_000),
  termCode: fc.constantFrom(0, 143),
  restartsToResize: flag,
});

const pod = fc.record({
  restartPolicy: fc.constantFrom('Always', 'OnFailure', 'Never'),
  grace: fc.constantFrom(10, 3, 0),
  inits: fc.array(fc.oneof(fc.constant('init' as const), container), { maxLength: 3 }),
  containers: fc.array(container, { minLength: 1, maxLength: 2 }),
  policy: rarely(fc.constantFrom('exclude', 'withdraw', 'pod-readiness', 'pod-liveness')),
  isAdmittedSlowly: rarely(flag),
  /** It comes from the source `file`, and its restart policy is `Always`. The first agent may have no room for it. */
  static: rarely(fc.constantFrom('admitted', 'admitted', 'rejected')),
});

const index = fc.nat(5);
const about = <T extends object>(fields: T) => fc.record({ pod: index, ...fields });
const is = fc.constant;
const forMs = fc.constantFrom(500, 4000, 15_000);

const BOUNDARIES = [
  'any',
  'createSandbox',
  'createContainer',
  'startContainer',
  'stopContainer',
  'exec',
  'save',
  'publish',
];

// All that an agent does crosses a boundary, so dying at any await is dying before or after one such call.
const death = (...boundaries: string[]) => ({
  at: fc.constantFrom(...boundaries),
  skip: fc.nat(boundaries.includes('now') ? 3 : 1),
  afterEffect: fc.boolean(),
  downMs: fc.constantFrom(0, 3000),
  sourceSilentMs: fc.constantFrom(0, 0, 8000),
});

const event = fc.oneof(
  { weight: 4, arbitrary: about({ kind: is('exit'), container: index, code: fc.constantFrom(1, 0) }) },
  {
    weight: 6,
    arbitrary: about({
      kind: is('fail'),
      container: index,
      what: fc.constantFrom('readiness', 'liveness', 'startup', 'postStart', 'pod'),
      forMs,
    }),
  },
  about({ kind: is('new-image'), container: index }),
  about({ kind: is('vanish'), container: index }),
  about({ kind: is('lose-sandbox') }),
  { weight: 2, arbitrary: about({ kind: is('delete'), grace: rarely(fc.constantFrom(1, 6)) }) },
  about({ kind: is('replace') }),
  about({ kind: is('move-away-and-back'), death: rarely(fc.record(death('save', 'stopContainer', 'remove'))) }),
  about({ kind: is('evict'), grace: rarely(fc.constantFrom(1, 6)) }),
  about({ kind: is('second-source') }),
  {
    weight: 3,
    arbitrary: about({
      kind: is('resize'),
      container: index,
      millicores: fc.constantFrom(50, 100, 200, 400, 9000),
      death: rarely(fc.record(death('save', 'resize', 'updateResources', 'createContainer'))),
    }),
  },
  {
    weight: 5,
    arbitrary: fc.record({
      kind: is('fault'),
      what: fc.constantFrom(
        'slow-runtime',
        'failing-runtime',
        'lost-hints',
        'late-hints',
        'failing-sink',
        'failing-disk',
        'failing-setup',
        'slow-setup',
      ),
      forMs,
    }),
  },
  { weight: 5, arbitrary: fc.record({ kind: is('die'), ...death('now', ...BOUNDARIES) }) },
  fc.record({ kind: is('clock-jump'), ms: fc.constantFrom(3_600_000, -3_600_000) }),
);

export const scenario = fc.record({
  pods: fc.array(pod, { minLength: 1, maxLength: 2 }),
  history: fc.array(fc.tuple(fc.constantFrom(0, 15, 35, 700, 2500, 6000), event), { maxLength: 16, size: 'max' }),
  /** Most starts happen at the very beginning, before a history could plan a death. */
  firstDeath: rarely(fc.record(death('startContainer', 'startContainer', 'createContainer', 'save'))),
  /** Seeds the choices that faults make. */
  luck: fc.noShrink(fc.nat()),
});

export const cpuOf = (millicores: number) => ({
  requests: { cpu: `${millicores}m` },
  limits: { cpu: `${millicores}m` },
});

export function manifestOf(drawn, name: string, uid: string) {
  const exec = (what: string) => ({ exec: { command: [what] } });
  const probe = (what: string, failureThreshold: number) => ({ ...exec(what), periodSeconds: 3, failureThreshold });
  const containerOf = (traits, own: string) => ({
    name: own,
    image: 'app:0',
    resources: cpuOf(100),
    resizePolicy:
      traits.restartsToResize && drawn.restartPolicy !== 'Never'
        ? [{ resourceName: 'cpu', restartPolicy: 'RestartContainer' }]
        : undefined,
    startupProbe: traits.startup && probe('startup', 3),
    livenessProbe: traits.liveness && probe('liveness', 1),
    readinessProbe: traits.readiness ? probe('readiness', 1) : undefined,
    lifecycle: {
      postStart: traits.postStart === undefined ? undefined : exec('postStart'),
      preStop: traits.preStop === undefined ? undefined : exec('preStop'),
    },
  });
  const podProbe = JSON.stringify({ httpGet: { port: 80, path: `/${uid}` }, periodSeconds: 3, failureThreshold: 1 });
  const annotations = {
    exclude: drawn.containers.length > 1 ? { 'podwright/readiness-exclude': 'c1' } : {},
    withdraw: { 'podwright/terminating-readiness': 'not-ready' },
    'pod-readiness': { 'podwright/pod-readiness-probe': podProbe },
    'pod-liveness': { 'podwright/pod-liveness-probe': podProbe },
  }[drawn.policy];
  const spec = {
    restartPolicy: drawn.restartPolicy,
    terminationGracePeriodSeconds: drawn.grace,
    initContainers: drawn.inits.map((traits, i) =>
      traits === 'init'
        ? { name: `i${i}`, image: 'app:0' }
        : { ...containerOf(traits, `s${i}`), restartPolicy: 'Always' },
    ),
    containers: drawn.containers.map((traits, i) => containerOf(traits, `c${i}`)),
  };
  // Every pod claims to be static.
  const metadata = { name, namespace: 'default', uid, annotations: { ...annotations, [SOURCE_ANNOTATION]: 'file' } };
  return JSON.parse(JSON.stringify({ metadata, spec }));
}
