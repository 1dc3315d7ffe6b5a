# The store keeps its data in a claim, data-store-0.
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector: { app: store }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
spec:
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, 'trap exit TERM; httpd -f -p 8080 -h /data & wait']
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Mi }
