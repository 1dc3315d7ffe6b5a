#!/usr/bin/env node
const argv = process.argv.slice(2);

// A probe is often a container's health check, so it pays for nothing else, the flag parser included.
if (argv[0] === 'probe') {
  const { runProbeCommand } = await import('@podwright/prober/command');
  process.exitCode = await runProbeCommand(argv.slice(1));
} else {
  const { runAndExit } = await import('./command');
  await runAndExit(argv);
}

export {};
