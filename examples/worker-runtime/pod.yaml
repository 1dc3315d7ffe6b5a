apiVersion: v1
kind: Pod
metadata:
  name: threaded
spec:
  tolerations: [{ key: example.com/worker-threads, operator: Exists }]
  containers:
    - name: web
      image: unused
      command: [web]
      env: [{ name: PORT, value: '8099' }]
      readinessProbe: { httpGet: { port: 8099 }, periodSeconds: 1, failureThreshold: 1 }
      livenessProbe: { httpGet: { port: 8099 }, periodSeconds: 1 }
