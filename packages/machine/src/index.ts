export * from './cgroups';
export * from './files';
export * from './host-path';
export * from './layout';
export {
  detachMounts,
  isMountPoint,
  mount,
  mountsUnder,
  processMayMount,
  readMountTable,
  unmount,
  type MountEntry,
  type MountRequest,
} from './mounts';
export { runProgram, type RunProgram } from './programs';
export { removeTrees, requireUnmounted } from './removal';
export { localFiles, withTenantFiles, type Files, type FileStats } from './tenant-files';
export {
  applyFsGroup,
  kindOfPath,
  makePath,
  measureFileSystem,
  measureTree,
  type FileSystemUsage,
  type PathKind,
} from './tenant-paths';
export { swapDevices } from './swap';
