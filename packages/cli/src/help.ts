const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

export const HELP = {
  podwright: {
    description: "Runs Kubernetes pods by the kubelet's rules: on this machine alone, or as a node of a cluster.",
    after: examples('podwright run pod.yaml', 'podwright explain web', 'podwright probe -t 30s tcp://localhost:5432'),
  },
  run: {
    summary: 'run manifests with no cluster, in the foreground',
    description:
      'Runs manifests with no cluster, until every pod has ended. Ctrl-C terminates the pods gracefully, and a second one cuts the grace period short.\n\nExits with 0 when all succeeded or were stopped, 1 if one failed, and 2 for bad input.',
    after: examples(
      'podwright run pod.yaml',
      'podwright run --watch --publish 8080:svc/web:80 app/',
      "podwright run --then 'npm test' --timeout 2m app/",
      'helm template ./chart | podwright run --output json -',
    ),
  },
  agent: {
    summary: "stand in for a node's kubelet",
    description:
      "Runs the pods of a node, in place of its kubelet. Stopping it leaves them running, and the next start adopts them.\n\nThe kubelet's other flags are accepted too. Settings that it does not act on are listed in one warning.",
    after: examples(
      'podwright agent --config /var/lib/kubelet/config.yaml \\\n    --kubeconfig /etc/kubernetes/kubelet.conf',
      'podwright agent --pod-manifest-path /etc/kubernetes/manifests',
    ),
  },
  validate: {
    summary: 'check manifests, and start nothing',
    description:
      'Checks manifests as run would, and warns of probes that are likely to hurt and of fields that a backend cannot honour. Exits with 0, or with 2 for an error.',
    after: examples('podwright validate --strict deploy/', 'kustomize build . | podwright validate -'),
  },
  get: {
    summary: 'list the pods of the local runs and agent',
    description: 'Lists the pods of every podwright run and agent that you have on this machine.',
    after: examples('podwright get', 'podwright get web --output json', 'sudo podwright get -n kube-system'),
  },
  logs: {
    summary: "print a container's log",
    description: "Prints a container's log. Whatever in it could drive a terminal is shown as text.",
    after: examples('podwright logs web -c proxy --follow', 'podwright logs web --previous --tail 20'),
  },
  explain: {
    summary: 'say why a pod is not Ready, or why it restarted',
    description:
      "Says in a sentence why a pod is not Ready, or why it last restarted, and draws its timeline and its probes' recent results.",
    after: examples('podwright explain web', 'podwright explain -n shop cart -c app'),
  },
  exec: {
    summary: 'run a command in a container',
    description: 'Runs a command in a container of a local run or agent, and exits with its status.',
    after: examples('podwright exec web -- ls /data', 'podwright exec -it deploy/web -c app -- sh'),
  },
  'port-forward': {
    summary: 'lead local ports to a pod',
    description: "Listens on local ports, and leads each connection to a port on a pod's own loopback, until Ctrl-C.",
    after: examples('podwright port-forward web 8080:80', 'podwright port-forward svc/db :5432'),
  },
  completion: {
    summary: 'print a completion script for a shell',
    description: 'Prints a script that completes commands, flags and the names of pods.',
    after: examples('source <(podwright completion bash)', 'podwright completion fish | source'),
  },
};
