# The log shipper crashes again and again, and the pod stays Ready.
apiVersion: v1
kind: Pod
metadata:
  name: readiness-exclude
  annotations:
    podwright/readiness-exclude: logs
spec:
  containers:
    - name: app
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
    - name: logs
      image: busybox:1
      command: [sh, -c, 'sleep 2; echo crashing; exit 1']
