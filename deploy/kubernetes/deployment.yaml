apiVersion: apps/v1
kind: Deployment
metadata:
  name: patchbay
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: patchbay
  template:
    metadata:
      labels:
        app.kubernetes.io/name: patchbay
    spec:
      # preStop, http.drainTimeout and the servers' stopTimeout must all fit in this.
      terminationGracePeriodSeconds: 35
      # The servers run in this pod, and could read the token.
      automountServiceAccountToken: false
      # A Service named patchbay would add PATCHBAY_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each new pod would open the stored logins to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: patchbay
      containers:
        - name: patchbay
          image: patchbay
          args: [serve, --http, "0.0.0.0:8080"]
          env:
            - {name: HOME, value: /home/patchbay}
            - {name: PATCHBAY_CONFIG, value: /etc/patchbay/config.yaml}
            - {name: PATCHBAY_STATE_DIR, value: /var/lib/patchbay}
          envFrom:
            - secretRef: {name: patchbay}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # An idle patchbay exits at once on SIGTERM, before the ingress has stopped sending to it.
            preStop:
              sleep: {seconds: 5}
          resources: # for patchbay and the servers that it starts
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # With a subPath, the config would never be updated.
            - {name: config, mountPath: /etc/patchbay, readOnly: true}
            - {name: state, mountPath: /var/lib/patchbay}
            # Control sockets do not work across nodes, so each pod keeps its own.
            - {name: sockets, mountPath: /var/lib/patchbay/run}
            - {name: home, mountPath: /home/patchbay}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: patchbay}
        - name: state
          persistentVolumeClaim: {claimName: patchbay-state}
        - {name: sockets, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
