# Two web servers, which are Ready once they can read the products from the store.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: LoadBalancer
  selector: { app: web }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
data:
  index.cgi: |
    #!/bin/sh
    products=$(wget -qO- http://store/products) || exec printf 'HTTP/1.0 503 No store\r\n\r\n'
    printf 'Content-Type: text/plain\r\n\r\n'
    echo "$(hostname) sells $products"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, 'trap exit TERM; httpd -f -p 8080 -h /site & wait']
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /, port: http }
            periodSeconds: 2
          volumeMounts:
            - { name: site, mountPath: /site/cgi-bin }
      volumes:
        - name: site
          configMap: { name: site, defaultMode: 0555 }
