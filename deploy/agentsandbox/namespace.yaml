# The namespace of the sandboxes. Keep nothing else in it: the workers may run
# commands in any of its pods.
apiVersion: v1
kind: Namespace
metadata:
  name: fanseal-rooms
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# No pod here may send or receive anything. Workers come in through the API
# server and the kubelet, which no policy governs.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: fanseal-rooms
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
