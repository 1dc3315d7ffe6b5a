import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { backend, LAB } from './lab';

/** The lab's busybox and this machine's Node: enough for the helper of `podwright run`. */
export const NODE_IMAGE = 'lab.test/node:1';

const BUILD = `
set -e
mkdir root
tar -xOf "$LAB_DIR/busybox.tar" layer.tar | tar -xC root
cp "$NODE" root/bin/node
for library in $(ldd "$NODE" | grep -o '/[^ ]*'); do
  case $library in */ld-linux*) install -D "$library" "root$library" ;; *) install -Dt root/lib "$library" ;; esac
done
tar -C root -cf layer.tar .
layer=$(sha256sum <layer.tar | cut -d' ' -f1)
tar -xOf "$LAB_DIR/busybox.tar" config.json | sed -E "s/sha256:[0-9a-f]+/sha256:$layer/" >config.json
echo '[{"Config":"config.json","RepoTags":["${NODE_IMAGE}"],"Layers":["layer.tar"]}]' >manifest.json
tar -c manifest.json config.json layer.tar`;

/** Gives the backend the image, and returns what removes it. */
export function loadNodeImage() {
  const ctr = `ctr -a ${process.env.LAB_CRI.replace('unix://', '')} -n k8s.io images`;
  const [load, remove] = backend === 'docker' ? ['docker load -q', 'docker rmi'] : [`${ctr} import -`, `${ctr} rm`];
  const cwd = mkdtempSync(`${LAB}/image-`);
  execFileSync('sh', ['-c', `${BUILD} | ${load}`], { cwd, env: { ...process.env, NODE: process.execPath } });
  rmSync(cwd, { recursive: true });
  return () => void execFileSync('sh', ['-c', `${remove} ${NODE_IMAGE}`]);
}
