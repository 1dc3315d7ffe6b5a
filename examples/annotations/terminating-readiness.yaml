# Press Ctrl-C: the pod is unready at once, though the app answers its probe for three seconds more.
apiVersion: v1
kind: Pod
metadata:
  name: terminating-readiness
  annotations:
    podwright/terminating-readiness: not-ready
spec:
  containers:
    - name: app
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28484 }]
      readinessProbe: { httpGet: { port: health } }
      command:
        - node
        - -e
        - |
          const status = () => 200;
          http.createServer((request, response) => response.writeHead(status()).end()).listen(28484);
          process.on('SIGTERM', () => setTimeout(process.exit, 3000));
