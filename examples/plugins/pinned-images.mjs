// An admission check: it rejects a pod with an image that is not named by its digest.
//
//   podwright run --plugin examples/plugins/pinned-images.mjs pod.yaml

/** @type {import('@podwright/contracts').Plugin} */
export default {
  name: 'pinned-images',

  reject({ pod: { spec } }) {
    const loose = [...(spec.initContainers ?? []), ...spec.containers].find(
      ({ image }) => !image?.includes('@sha256:'),
    );
    return loose && { reason: 'ImageNotPinned', message: `container ${loose.name} must name its image by digest` };
  },
};
