# A Deployment per room, each with its own Redis user and key. Scale them at any time.
# The requests fit a cluster of two cores. On a busy one, ask for a core for each of -concurrency.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: room-quickjs
  namespace: fanseal
spec:
  replicas: 2
  # A new version may describe the room differently, and is refused while the old one serves it.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: room, room: quickjs}
  template:
    metadata:
      labels: {app: room, room: quickjs}
    spec:
      # Longer than worker's -drain.
      terminationGracePeriodSeconds: 100
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: fanseal
          imagePullPolicy: IfNotPresent
          args: [worker, -redis, "redis://room-quickjs@redis", -room, quickjs, -key, /key/room-quickjs.key, -wait, 10m, -concurrency, "2", -log, json, -metrics, ":9464"]
          envFrom: [{secretRef: {name: room-quickjs}}]
          ports: [{name: metrics, containerPort: 9464}]
          # No liveness probe: a worker waits out a Redis that is away.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts: [{name: tmp, mountPath: /tmp}, {name: key, mountPath: /key}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # For large files, and a WASI room's compiled code.
        - {name: tmp, emptyDir: {}}
        - name: key
          secret: {secretName: room-quickjs-key, defaultMode: 288} # 0440
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: room-goja
  namespace: fanseal
spec:
  replicas: 2
  # A new version may describe the room differently, and is refused while the old one serves it.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: room, room: goja}
  template:
    metadata:
      labels: {app: room, room: goja}
    spec:
      # Longer than worker's -drain.
      terminationGracePeriodSeconds: 100
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: fanseal
          imagePullPolicy: IfNotPresent
          args: [worker, -redis, "redis://room-goja@redis", -room, goja, -key, /key/room-goja.key, -wait, 10m, -concurrency, "2", -log, json, -metrics, ":9464"]
          envFrom: [{secretRef: {name: room-goja}}]
          ports: [{name: metrics, containerPort: 9464}]
          # No liveness probe: a worker waits out a Redis that is away.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts: [{name: tmp, mountPath: /tmp}, {name: key, mountPath: /key}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # For large files, and a WASI room's compiled code.
        - {name: tmp, emptyDir: {}}
        - name: key
          secret: {secretName: room-goja-key, defaultMode: 288} # 0440
