# The app is probed five times a second, so Ready follows each two-second spell of health closely.
apiVersion: v1
kind: Pod
metadata:
  name: probe-options
  annotations:
    podwright/probe-options: |
      {"app": {"readiness": {"periodMilliseconds": 200, "timeoutMilliseconds": 150}}}
spec:
  containers:
    - name: app
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28485 }]
      readinessProbe: { httpGet: { port: health } }
      command:
        - node
        - -e
        - |
          const status = () => (process.uptime() % 4 < 2 ? 200 : 503);
          http.createServer((request, response) => response.writeHead(status()).end()).listen(28485);
          process.on('SIGTERM', () => process.exit(0));
