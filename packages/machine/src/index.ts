export * from './cgroups';
export * from './files';
export * from './host-path';
export * from './layout';
export {
  detachMounts,
  mount,
  mountAt,
  mountsUnder,
  processMayMount,
  readMountTable,
  unmount,
  type MountEntry,
  type MountRequest,
} from './mounts';
export { runProgram, type RunProgram } from './programs';
export { forceRemoveTrees, removeTrees, requireUnmounted } from './removal';
export { localFiles, withTenantFiles, type Files, type FileStats } from './tenant-files';
export {
  applyFsGroup,
  kindOfPath,
  measureFileSystem,
  measureTree,
  type FileSystemUsage,
  type PathKind,
} from './tenant-paths';
export { swapDevices } from './swap';
