apiVersion: v1
kind: Service
metadata:
  name: patchbay
spec:
  selector:
    app.kubernetes.io/name: patchbay
  ports:
    - {name: http, port: 80, targetPort: http}
  # This keeps a client inside the cluster on one replica. An ingress sends to the pods directly, and ignores it.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400}
