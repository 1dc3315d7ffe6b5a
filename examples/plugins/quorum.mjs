// A readiness policy: a pod annotated `example.com/quorum: "2"` is Ready while any two of its containers are.
//
//   podwright run --plugin examples/plugins/quorum.mjs pod.yaml
const ANNOTATION = 'example.com/quorum';

/** @param {import('@podwright/contracts').Pod} pod */
function quorumOf({ metadata, spec }) {
  const count = Number(metadata.annotations?.[ANNOTATION]);
  return Number.isInteger(count) && count >= 1 && count <= spec.containers.length ? count : undefined;
}

/** @type {import('@podwright/contracts').Plugin} */
export default {
  name: 'quorum',

  // `run` and `validate` show a problem with its file and line. On a cluster it is a warning event.
  validate(pod) {
    if (pod.metadata.annotations?.[ANNOTATION] === undefined || quorumOf(pod)) return [];
    const message = `must be a whole number from 1 to ${pod.spec.containers.length}`;
    return [{ path: ['metadata', 'annotations', ANNOTATION], message }];
  },

  readiness(soFar, { pod, containers }) {
    const quorum = quorumOf(pod);
    if (!quorum || soFar.withdrawn) return soFar;
    const count = containers.filter(({ sidecar, ready }) => ready && !sidecar).length;
    if (count >= quorum) return { ready: true };
    return { ready: false, reason: 'NoQuorum', message: `${count} of the ${quorum} that it needs are ready` };
  },
};
