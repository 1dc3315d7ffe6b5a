#!/usr/bin/env node
const typed = process.argv.slice(2);
const argv = typed.join(' ') === 'help probe' ? ['probe', '--help'] : typed;

if (process.argv[1]?.endsWith('/kubelet')) {
  // Through a link of that name it stands in for the kubelet, whose version kubeadm checks.
  if (argv.includes('--version')) {
    const { kubeletVersion } = await import('@podwright/kubelet');
    console.log(`Kubernetes ${await kubeletVersion()}`);
  } else await (await import('./command')).runAndExit(['agent', ...typed]);
} else if (argv[0] === 'probe') {
  // A probe is often a container's health check, so it pays for nothing else, the flag parser included.
  const { runProbeCommand } = await import('@podwright/prober/command');
  process.exitCode = await runProbeCommand(argv.slice(1));
} else await (await import('./command')).runAndExit(argv);

export {};
