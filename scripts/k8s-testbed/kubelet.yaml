apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates:
  KubeletInUserNamespace: true
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: "@DIR@/plugins"

# Only the cluster's own loopback reaches the kubelet.
address: 127.0.0.1
authentication:
  anonymous:
    enabled: true
  webhook:
    enabled: false
authorization:
  mode: AlwaysAllow
makeIPTablesUtilChains: false
resolvConf: ""
# Only a cluster for a fleet has a server there.
clusterDNS: [10.88.0.1]
clusterDomain: cluster.local

cgroupDriver: cgroupfs
cgroupRoot: "/@CGROUP@"
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
# gVisor's own threads count too.
podPidsLimit: 512

# A nearly full disk on the host must neither evict pods nor remove the images.
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 100Mi
  nodefs.available: 0%
  imagefs.available: 0%
