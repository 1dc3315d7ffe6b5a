# The app crashes at once, and waits 1, 2 and then 4 seconds between tries, in place of 10, 20, 40 and so on.
apiVersion: v1
kind: Pod
metadata:
  name: restart-backoff
  annotations:
    podwright/restart-backoff: '{"initialSeconds": 1, "maxSeconds": 4}'
spec:
  containers:
    - name: app
      image: busybox:1
      command: [sh, -c, 'echo crashing; exit 1']
