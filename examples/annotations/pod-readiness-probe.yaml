# One endpoint speaks for the whole pod. It is Ready for five seconds, then not for five, and so on.
apiVersion: v1
kind: Pod
metadata:
  name: pod-readiness-probe
  annotations:
    podwright/pod-readiness-probe: |
      httpGet: { port: health }
      periodSeconds: 1
      failureThreshold: 1
spec:
  containers:
    - name: app
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28481 }]
      command:
        - node
        - -e
        - |
          const status = () => (process.uptime() % 10 < 5 ? 200 : 503);
          http.createServer((request, response) => response.writeHead(status()).end()).listen(28481);
          process.on('SIGTERM', () => process.exit(0));
    - name: worker
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
