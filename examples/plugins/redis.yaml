apiVersion: v1
kind: Pod
metadata:
  name: cache
  annotations:
    # Podwright runs the plugin's handler with the probe's timing. A kubelet would make the TCP probe.
    podwright/probe-options: |
      {"redis": {"readiness": {"handler": {"name": "redis", "options": {"port": 6379}}}}}
spec:
  containers:
    - name: redis
      image: redis:7-alpine
      command: [redis-server, --port, '6379', --save, '']
      readinessProbe:
        tcpSocket: { port: 6379 }
        periodSeconds: 1
