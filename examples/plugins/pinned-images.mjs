// An admission check: it rejects a pod with an image that is not named by its digest.
//
//   podwright run --plugin examples/plugins/pinned-images.mjs pod.yaml

/** @type {import('@podwright/contracts').Plugin} */
export default {
  name: 'pinned-images',

  admit(soFar, { pod: { spec } }) {
    // To return nothing here would overrule the checks that came before.
    if (soFar) return soFar;
    const loose = [...(spec.initContainers ?? []), ...spec.containers].find(
      ({ image }) => !image?.includes('@sha256:'),
    );
    if (!loose) return undefined;
    return { reason: 'ImageNotPinned', message: `container ${loose.name} must name its image by digest` };
  },
};
