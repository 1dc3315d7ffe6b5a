// A whole feature as one plugin: a device that the node advertises, reserves, hands to containers and watches over.
//
//   podwright agent --kubeconfig FILE --plugin examples/plugins/widgets.mjs

/** @import { Plugin, PluginHost, PodManifest } from '@podwright/contracts' */
/** @typedef {{ widget: string, holder: string, container: string }} Reservation */

const RESOURCE = 'example.com/widget';
const WIDGETS = ['w0', 'w1'];
const SIDES = ['limits', 'requests'];

/** @param {PodManifest} pod */
const requestsOf = ({ spec }) =>
  /** @type {const} */ (['initContainers', 'containers'])
    .flatMap((list) => spec[list]?.map((each, index) => ({ ...each, path: ['spec', list, index, 'resources'] })) ?? [])
    .map(({ name, path, resources }) => ({ name, path, count: Number(resources?.limits?.[RESOURCE] ?? 0) }));
/** @param {PluginHost} host @param {string} uid */
const reservedFor = (host, uid) => /** @type {Reservation[]} */ (host.state.get(uid) ?? []);
/** @param {PluginHost} host */
const reserved = (host) => host.state.uids().flatMap((uid) => reservedFor(host, uid).map((each) => ({ uid, ...each })));
/** @param {PluginHost} host */
const broken = (host) => /** @type {string[]} */ (host.nodeState.get() ?? []);

/** @param {PluginHost} host */
function report(host) {
  const { length } = broken(host);
  host.nodeReport.set({
    capacity: { [RESOURCE]: WIDGETS.length },
    allocatable: { [RESOURCE]: WIDGETS.length - length },
    conditions: [{ type: 'WidgetFailure', status: length > 0 ? 'True' : 'False', message: `${length} broken` }],
  });
}

/** @type {Plugin} */
export default {
  name: 'widgets',
  start: report,

  // Nothing is awaited between counting and reserving, so two pods never get the same widget.
  async reject({ pod, host }) {
    const { uid, name: holder } = pod.metadata;
    const wanted = requestsOf(pod).reduce((sum, { count }) => sum + count, 0);
    if (wanted === reservedFor(host, uid).length) return undefined;
    const free = WIDGETS.filter((id) => !broken(host).includes(id) && !reserved(host).some((r) => r.widget === id));
    if (free.length < wanted) return { reason: `OutOf${RESOURCE}`, message: `${wanted} wanted, ${free.length} free` };
    const reservations = requestsOf(pod).flatMap(({ name, count }) =>
      free.splice(0, count).map((widget) => ({ widget, holder, container: name })),
    );
    return host.state.set(uid, reservations);
  },

  steps: [
    {
      honours: (pod) => requestsOf(pod).flatMap(({ path }) => SIDES.map((side) => [...path, side, RESOURCE])),
      adjustContainer({ pod, container, host }) {
        const own = reservedFor(host, pod.metadata.uid).filter((each) => each.container === container.name);
        return own.length > 0 ? { env: { WIDGET: own.map(({ widget }) => widget).join() } } : undefined;
      },
      release: (uid, _signal, host) => host.state.set(uid, undefined),
    },
  ],

  routes: {
    'GET /widgets': ({ host }) => ({ json: Object.fromEntries(reserved(host).map((r) => [r.widget, r.holder])) }),
    async 'POST /widgets/:widget/break'({ host, params: { widget = '' } }) {
      if (!WIDGETS.includes(widget)) return { status: 404, body: 'There is no such widget' };
      await host.nodeState.set([...new Set([...broken(host), widget])]);
      report(host);
      const held = reserved(host).find((each) => each.widget === widget);
      const why = { reason: 'WidgetBroken', message: `The widget ${widget} broke.`, disruptionTarget: true };
      if (held) void host.evictPod(held.uid, why);
      return { json: { broken: broken(host) } };
    },
  },
};
