# The app turns sick after four seconds, and both containers are restarted together.
apiVersion: v1
kind: Pod
metadata:
  name: pod-liveness-probe
  annotations:
    podwright/pod-liveness-probe: |
      httpGet: { port: health }
      periodSeconds: 1
      failureThreshold: 2
spec:
  containers:
    - name: app
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28482 }]
      command:
        - node
        - -e
        - |
          const status = () => (process.uptime() < 4 ? 200 : 500);
          http.createServer((request, response) => response.writeHead(status()).end()).listen(28482);
          process.on('SIGTERM', () => process.exit(0));
    - name: worker
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
