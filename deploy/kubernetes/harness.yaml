# Either replica takes over the other's batches. Set the bucket below, and keep
# these pods off the nodes that run process-tier rooms: they hold the key.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: harness
  namespace: fanseal
spec:
  replicas: 2
  selector:
    matchLabels: {app: harness}
  template:
    metadata:
      labels: {app: harness}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: room}
      containers:
        - name: worker
          image: fanseal
          imagePullPolicy: IfNotPresent
          args: [worker, -redis, "redis://harness@redis", -harness, -bundles, $(BUNDLES), -key, /key/harness.key, -log, json, -metrics, ":9464"]
          env:
            - {name: BUNDLES, value: "s3://your-bucket/batches"}
            - {name: AWS_REGION, value: us-east-1}
          envFrom:
            - secretRef: {name: harness}
            - secretRef: {name: s3, optional: true}
          ports: [{name: metrics, containerPort: 9464}]
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          volumeMounts: [{name: key, mountPath: /key}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: key
          secret: {secretName: harness-key, defaultMode: 288} # 0440
