import { readdirSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { emptyFolder, expectToRunPods } from './stranger.test-kit';

const [repository, project, machine] = [emptyFolder(), emptyFolder(), emptyFolder()];
const url = `git+file://${repository.path}`;

// A repository of the files as they are now, so that a change is tested before it is committed.
beforeAll(async () => {
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  await repository.run('git', 'init', '--quiet');
  await repository.run('git', '--work-tree', process.cwd(), 'add', '--all');
  await repository.run('git', ...author, 'commit', '--quiet', '--message', 'Snapshot');
});

it.concurrent('installs from a git URL as a dependency, with nothing else', async () => {
  project.write('package.json', '{}');
  await project.run('npm', 'install', url);
  expect(readdirSync(`${project.path}/node_modules`).filter((name) => !name.startsWith('.'))).toEqual(['podwright']);
  await expectToRunPods(project, 'node_modules/.bin/podwright');
});

it.concurrent('installs from a git URL globally', async () => {
  await machine.run('npm', 'install', '--global', '--install-links', '--prefix', machine.path, url);
  await expectToRunPods(machine, 'bin/podwright');
});
