# All that an agentsandbox room asks of the cluster. Workers that run as pods
# belong in another namespace: add their account to both bindings.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fanseal-worker
  namespace: fanseal-rooms
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fanseal-worker
  namespace: fanseal-rooms
rules:
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxclaims]
    verbs: [create, list, watch, delete]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools]
    verbs: [list]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxtemplates]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # A WebSocket exec is a GET, for which newer API servers ask for create as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fanseal-worker
  namespace: fanseal-rooms
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fanseal-worker}
subjects:
  - {kind: ServiceAccount, name: fanseal-worker, namespace: fanseal-rooms}
---
# The evidence for a tier: a RuntimeClass's handler and, for Kata alone, a node's boot ID.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fanseal-evidence
rules:
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fanseal-evidence
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fanseal-evidence}
subjects:
  - {kind: ServiceAccount, name: fanseal-worker, namespace: fanseal-rooms}
