# The app needs one of its two caches. One keeps crashing, and the pod stays Ready.
apiVersion: v1
kind: Pod
metadata:
  name: readiness-expression
  annotations:
    podwright/readiness-expression: ready.app && (ready["cache-a"] || ready["cache-b"])
spec:
  containers:
    - name: app
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
    - name: cache-a
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
    - name: cache-b
      image: busybox:1
      command: [sh, -c, 'sleep 2; echo crashing; exit 1']
