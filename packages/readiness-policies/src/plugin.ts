import type { Cancel, Plugin, Pod, ReadinessPolicy } from '@podwright/contracts';
import { isConditionTrue } from '@podwright/pod-model';
import { checkSidecars, checkTerminating } from './annotations/parse-policy';
import { backedOff, tuned } from './annotations/tuning';
import { byProbes } from './pod-probes/round';
import { createProbeSupervisor, roundsOf } from './pod-probes/supervisor';
import { createPolicies } from './policies';
import type { PodPolicy } from './policy';
import { byContainers, byExpression, isVeto, WITHDRAWN } from './verdict';

/** `sidecars` and `terminating` are the node's defaults, for pods that do not say. */
export interface ReadinessPoliciesOptions extends Pick<PodPolicy, 'sidecars' | 'terminating'> {
  /** Gives a pod a policy with no annotation. The pod's own annotations win. It must depend on the pod alone. */
  policyFor?: (pod: Pod) => PodPolicy | undefined;
}

/** Acts on the `podwright/` annotations. */
export function readinessPolicies(options: ReadinessPoliciesOptions = {}): Plugin {
  const sidecars = checkSidecars(options.sidecars ?? 'all', 'The option sidecars');
  const terminating = checkTerminating(options.terminating ?? 'probe', 'The option terminating');
  const policies = createPolicies(options.policyFor);
  let stop: Cancel | undefined;

  const readiness: ReadinessPolicy = (soFar, context) => {
    const { pod, host } = context;
    const policy = policies.of(pod);
    if (context.terminating && (policy.terminating ?? terminating) === 'not-ready') return WITHDRAWN;
    if (isVeto(soFar, context)) return soFar;
    if (policy.probes) {
      const { uid } = pod.metadata;
      const wasReady = isConditionTrue(host.pods.get(uid)?.pod.status ?? pod.status, 'Ready');
      const verdict = byProbes(policy.probes, { round: roundsOf(host).get(uid), wasReady }, context);
      if (verdict) return verdict;
    }
    if (policy.expression) return byExpression(policy.expression, context);
    return byContainers({ exclude: policy.exclude, sidecars: policy.sidecars ?? sidecars }, soFar, context);
  };

  return {
    name: 'readiness-policies',
    validate: async (pod) => (await policies.load(pod)).problems,
    readiness,
    tuneProbe(soFar, { pod, container, kind }) {
      const tuning = policies.of(pod).probeOptions?.get(container.name)?.[kind];
      return tuning ? tuned(soFar, tuning) : soFar;
    },
    backoff(soFar, { pod }) {
      const { restartBackoff } = policies.of(pod);
      return restartBackoff ? backedOff(soFar, restartBackoff) : soFar;
    },
    probePorts: (pod) =>
      Object.values(policies.of(pod).probes ?? {}).map(({ httpGet, tcpSocket, grpc }) =>
        Number((httpGet ?? tcpSocket ?? grpc)?.port),
      ),
    start(host) {
      const supervisor = createProbeSupervisor(host);
      const unfollow = host.pods.follow({
        changed: (view) => supervisor.update(view, policies.of(view.pod).probes),
        removed({ pod }) {
          supervisor.forget(pod.metadata.uid);
          policies.forget(pod.metadata.uid);
        },
      });
      stop = () => {
        unfollow();
        supervisor.stop();
      };
    },
    stop: () => stop?.(),
  };
}
