#!/usr/bin/env node
const typed = process.argv.slice(2);
const argv = typed.join(' ') === 'help probe' ? ['probe', '--help'] : typed;

// A probe is often a container's health check, so it pays for nothing else, the flag parser included.
if (argv[0] === 'probe') {
  const { runProbeCommand } = await import('@podwright/prober/command');
  process.exitCode = await runProbeCommand(argv.slice(1));
} else {
  const { runAndExit } = await import('./command');
  await runAndExit(argv);
}

export {};
