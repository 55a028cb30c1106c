# kubectl apply -k deploy, once make-secrets.sh has filled deploy/secrets and
# secrets/s3.env holds your store's keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fanseal
resources:
  - kubernetes/namespace.yaml
  - kubernetes/redis.yaml
  - kubernetes/rooms.yaml
  - kubernetes/harness.yaml
images:
  # Set newName to where you pushed the image.
  - {name: fanseal, newName: fanseal, newTag: latest}
secretGenerator:
  - {name: redis, files: [redis.conf, secrets/users.acl]}
  - {name: room-quickjs, envs: [secrets/room-quickjs.env]}
  - {name: room-quickjs-key, files: [secrets/room-quickjs.key]}
  - {name: room-goja, envs: [secrets/room-goja.env]}
  - {name: room-goja-key, files: [secrets/room-goja.key]}
  - {name: harness, envs: [secrets/harness.env]}
  - {name: harness-key, files: [secrets/harness.key]}
  - {name: s3, envs: [secrets/s3.env]}
