# The state directory, with each person's logins. All replicas share it, and need its file locks to work across nodes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: patchbay-state
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
