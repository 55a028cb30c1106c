apiVersion: v1
kind: Namespace
metadata:
  name: fanseal
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Nothing connects to these pods but the fleet's own, to Redis. Add a rule for your metrics scraper.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-redis
  namespace: fanseal
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: 6379}]
