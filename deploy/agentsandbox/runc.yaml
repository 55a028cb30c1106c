# The container tier: the cluster's default runtime.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: runc
  namespace: fanseal-rooms
spec:
  # Empty lists allow nothing. Without this key the controller allows the internet.
  networkPolicy: {ingress: [], egress: []}
  podTemplate:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: room
          image: node:22-bookworm
          # Process 1 inherits what a session leaves running. With SIGCHLD ignored it keeps no zombies.
          command: [env, --ignore-signal=CHLD, sleep, infinity]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # Enough for the 2 GiB that live sessions and suites ask for by default.
            limits: {cpu: "1", memory: 2560Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: work, mountPath: /work}
      # In memory, a full folder refuses the write. On disk the pod would be evicted, later.
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 128Mi}}
        - {name: work, emptyDir: {medium: Memory, sizeLimit: 128Mi}}
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: runc
  namespace: fanseal-rooms
spec:
  replicas: 4
  sandboxTemplateRef: {name: runc}
  updateStrategy: {type: Recreate}
