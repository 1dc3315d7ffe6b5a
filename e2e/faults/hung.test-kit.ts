import { execFileSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';

/** Mounts a file system that never answers, as that of a dead NFS server. The function returned takes it away. */
export function mountHung(path: string) {
  mkdirSync(path, { recursive: true });
  let fuse = openSync('/dev/fuse', 'r+');
  const options = 'fd=3,rootmode=40000,user_id=0,group_id=0,allow_other';
  execFileSync('mount', ['-i', '-t', 'fuse', '-o', options, 'hung', path], { stdio: ['ignore', 'pipe', 'pipe', fuse] });
  return () => {
    if (fuse === undefined) return;
    execFileSync('umount', ['-c', '-l', path]);
    closeSync(fuse);
    fuse = undefined;
  };
}

/** The fields of a pod whose one container mounts each of these volumes. */
export function mounting(sources: object[], app: object, mount = {}) {
  const volumes = sources.map((source, index) => ({ name: `v${index}`, ...source }));
  return {
    volumes,
    containers: [{ ...app, volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/${name}`, ...mount })) }],
  };
}
