// Writes a tarball of the command, and one of each library, to out/.
import { execSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';

rmSync('out', { recursive: true, force: true });
mkdirSync('out');
execSync('npm pack --workspaces --include-workspace-root --ignore-scripts --pack-destination out --loglevel warn', {
  stdio: 'inherit',
});
