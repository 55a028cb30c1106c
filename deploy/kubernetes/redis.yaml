# It keeps nothing on disk: a batch outlives a Redis that restarts empty.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
  namespace: fanseal
spec:
  replicas: 1
  # Two at once would be two fleets.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7
          args: [redis-server, /config/redis.conf, --aclfile, /config/users.acl, --bind, 0.0.0.0]
          ports: [{containerPort: 6379}]
          readinessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: config, mountPath: /config}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          secret: {secretName: redis}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
  namespace: fanseal
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
