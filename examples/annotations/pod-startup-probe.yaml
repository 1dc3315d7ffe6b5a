# The containers run at once, but the pod is not Ready until the app has warmed up, four seconds later.
apiVersion: v1
kind: Pod
metadata:
  name: pod-startup-probe
  annotations:
    podwright/pod-startup-probe: |
      httpGet: { port: health }
      periodSeconds: 1
      failureThreshold: 30
spec:
  containers:
    - name: app
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28483 }]
      command:
        - node
        - -e
        - |
          const status = () => (process.uptime() < 4 ? 503 : 200);
          http.createServer((request, response) => response.writeHead(status()).end()).listen(28483);
          process.on('SIGTERM', () => process.exit(0));
    - name: worker
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
