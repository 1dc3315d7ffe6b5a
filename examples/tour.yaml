# A worker takes six orders from a queue, and hangs on the fourth. Its liveness probe notices and restarts it, it
# finishes the rest, and the pod succeeds.
#
#   podwright run --runtime process examples/tour.yaml     # with Node alone
#   podwright run examples/tour.yaml                       # in containers
#
# With Node alone it takes this host's ports 28471 and 28472, so run one at a time.
apiVersion: v1
kind: Pod
metadata:
  name: tour
spec:
  restartPolicy: OnFailure

  initContainers:
    # A sidecar: it starts first, holds the worker back until its startup probe passes, and stops last.
    - name: queue
      image: node:24-alpine
      restartPolicy: Always
      ports: [{ name: queue, containerPort: 28471 }]
      startupProbe:
        tcpSocket: { port: queue }
        periodSeconds: 2
        failureThreshold: 15
      command:
        - node
        - -e
        - |
          let next = 1;
          const server = http.createServer((request, response) => response.end(next <= 6 ? String(next++) : ''));
          server.listen(28471, () => console.log('holding 6 orders'));
          process.on('SIGTERM', () => {
            console.log('got SIGTERM, closing');
            process.exit(0);
          });

  containers:
    - name: worker
      image: node:24-alpine
      ports: [{ name: health, containerPort: 28472 }]
      startupProbe:
        httpGet: { path: /healthz, port: health }
        periodSeconds: 2
        failureThreshold: 15
      livenessProbe:
        httpGet: { path: /healthz, port: health }
        periodSeconds: 1
        failureThreshold: 3
      command:
        - node
        - -e
        - |
          let stuck = false;
          const server = http.createServer((request, response) => response.writeHead(stuck ? 500 : 200).end());
          server.listen(28472).once('request', () => setTimeout(work, 800));
          process.on('SIGTERM', () => process.exit(143));

          async function work() {
            const order = await (await fetch('http://127.0.0.1:28471')).text();
            if (order === '') {
              console.log('no orders left');
              process.exit(0);
            }
            stuck = order === '4';
            console.log(stuck ? `stuck on order ${order}` : `shipped order ${order}`);
            if (!stuck) setTimeout(work, 800);
          }
