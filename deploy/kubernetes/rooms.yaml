# A Deployment per room, each with its own Redis user. Scale them at any time.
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
          args: [worker, -redis, "redis://room-quickjs@redis", -room, quickjs, -concurrency, "2", -log, json, -metrics, ":9464"]
          envFrom: [{secretRef: {name: room-quickjs}}]
          ports: [{name: metrics, containerPort: 9464}]
          # No liveness probe: a worker waits out a Redis that is away.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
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
          args: [worker, -redis, "redis://room-goja@redis", -room, goja, -concurrency, "2", -log, json, -metrics, ":9464"]
          envFrom: [{secretRef: {name: room-goja}}]
          ports: [{name: metrics, containerPort: 9464}]
          # No liveness probe: a worker waits out a Redis that is away.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
