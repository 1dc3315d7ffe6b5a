# The migration fills the store's claim, unless an earlier run has.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: busybox:1.37
          command:
            - sh
            - -c
            - |
              if [ -e /data/products ]; then echo 'nothing to migrate'; exit; fi
              echo 'apples, pears' >/data/products && echo 'added the products'
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: data-store-0 }
