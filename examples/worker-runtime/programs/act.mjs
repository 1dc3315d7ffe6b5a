// Does what the contract suite asks of a container. Its argument is a `ContractProgram`.
import { parentPort } from 'node:worker_threads';

const { onTerm, exit, stdout = '', stderr = '' } = JSON.parse(process.argv[2] ?? '{}');
parentPort?.on('message', () => onTerm === 'ignore' || process.exit(onTerm ?? 143));
process.stdout.write(stdout);
process.stderr.write(stderr);
if (exit) setTimeout(() => process.exit(exit.code), exit.afterMs);
