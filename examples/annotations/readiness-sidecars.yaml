# The sidecar has no readiness probe, so its crashes leave the pod Ready.
apiVersion: v1
kind: Pod
metadata:
  name: readiness-sidecars
  annotations:
    podwright/readiness-sidecars: probed-only
spec:
  initContainers:
    - name: metrics
      image: busybox:1
      restartPolicy: Always
      command: [sh, -c, 'sleep 2; echo crashing; exit 1']
  containers:
    - name: app
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
