#!/usr/bin/env bash
# The inside of the test cluster. k8s-testbed.sh starts it in a new user
# namespace, with the cluster's folder as its argument, the tools on PATH, and
# CGROUP, CNI, CRDS and FLEET_IMAGES set. It touches DIR/ready once the warm pools
# are full or, with images for a fleet, once those are loaded.
set -euo pipefail

HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly HERE DIR=$1 DEPLOY=$HERE/../../deploy/agentsandbox
readonly IMAGE=fanseal.test/room:1 PAUSE=fanseal.test/pause:1 NODE_IP=10.88.0.1

if [[ ${2:-} != inside ]]; then
	until grep -q . /proc/self/uid_map; do sleep 0.05; done
	exec unshare --net --mount --uts --ipc --pid --mount-proc --kill-child tini -- "$0" "$DIR" inside
fi

daemon() { "$@" >"log/$1.log" 2>&1 & }

await() { until "$@" >/dev/null 2>&1; do sleep 0.5; done; }

# fill TEMPLATE prints a file of this folder with its @NAMES@ replaced.
fill() { sed -e "s|@DIR@|$DIR|g; s|@CNI@|$CNI|g; s|@CGROUP@|$CGROUP|g; s|@PAUSE@|$PAUSE|g" "$HERE/$1"; }

private_mounts() {
	mkdir varlib
	mount --bind varlib /var/lib
	mount -t tmpfs tmpfs /var/log
	mount -t tmpfs tmpfs /run
	# The kernel mounts a pod's /proc only while one with nothing hidden exists.
	mkdir /run/proc
	mount -t proc proc /run/proc
	# The kubelet sets these for the whole machine unless it finds them set.
	local setting file
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$(mktemp -p /run)
		echo "${setting#*=}" >"$file"
		mount --bind "$file" "/proc/sys/${setting%=*}"
	done
	mount --make-rshared /
}

private_network() {
	hostname localhost
	ip link set lo up
	ip link add pods type bridge
	ip address add "$NODE_IP/16" dev pods
	ip link set pods up
	mkdir cni
	cp "$HERE/pods.conflist" cni/
}

# kubeconfig FILE TOKEN
kubeconfig() {
	{
		kubectl config --kubeconfig "$1" set-cluster testbed --server https://127.0.0.1:6443 --certificate-authority tls.crt --embed-certs
		kubectl config --kubeconfig "$1" set-credentials user --token "$2"
		kubectl config --kubeconfig "$1" set-context testbed --cluster testbed --user user --namespace fanseal-rooms
		kubectl config --kubeconfig "$1" use-context testbed
	} >/dev/null
}

credentials() {
	local token
	token=$(openssl rand -hex 16)
	(umask 077 && echo "$token,admin,admin,system:masters" >tokens.csv)
	openssl genrsa -out accounts.key 2048
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=testbed \
		-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt
	kubeconfig admin.kubeconfig "$token"
	export KUBECONFIG=$DIR/admin.kubeconfig KUBECACHEDIR=$DIR/kubecache
}

# Both images are layer.tar. The one that holds a pod's namespaces only sleeps.
import_images() {
	local layer head
	layer=$(sha256sum layer.tar)
	head='"os":"linux","architecture":"'$(dpkg --print-architecture)'","rootfs":{"type":"layers","diff_ids":["sha256:'${layer%% *}'"]}'
	echo '{'"$head"',"config":{"Env":["PATH=/usr/local/bin:/usr/bin:/bin"]}}' >room.json
	echo '{'"$head"',"config":{"Env":["PATH=/usr/bin:/bin"],"Entrypoint":["sleep","infinity"]}}' >pause.json
	printf '[{"Config":"room.json","RepoTags":["%s"],"Layers":["layer.tar"]},{"Config":"pause.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' \
		"$IMAGE" "$PAUSE" >manifest.json
	tar -c manifest.json room.json pause.json layer.tar | ctr -n k8s.io images import -
	rm manifest.json room.json pause.json layer.tar
}

start_kubernetes() {
	fill containerd.toml >containerd.toml
	fill kubelet.yaml >kubelet.yaml
	daemon containerd --config containerd.toml
	daemon etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
	daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address "$NODE_IP" \
		--tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode RBAC \
		--service-account-issuer testbed --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
		--service-cluster-ip-range 10.96.0.0/16 --endpoint-reconciler-type none --kubelet-preferred-address-types Hostname
	await ctr version
	import_images
	await kubectl get --raw /readyz
}

start_controllers() {
	daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 400 \
		--service-account-private-key-file accounts.key --root-ca-file tls.crt --flex-volume-plugin-dir "$DIR/plugins"
	daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
	daemon kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --hostname-override localhost --node-ip "$NODE_IP"
	await kubectl wait --for condition=Ready node/localhost
}

# The manifests are the ones that users apply, but for the image.
deploy_rooms() {
	local tier
	nft -f "$HERE/firewall.nft"
	# The custom resources come first, or the garbage collector takes half a minute to learn of them.
	kubectl apply --server-side -f "$CRDS"
	kubectl wait --for condition=Established --timeout 5m crd --all
	start_controllers
	daemon agent-sandbox-controller --extensions --leader-elect=false --metrics-bind-address 0 --health-probe-bind-address 0
	kubectl apply -f "$HERE/runtime-classes.yaml" -f "$DEPLOY/namespace.yaml" -f "$DEPLOY/rbac.yaml"
	await kubectl get serviceaccount default
	for tier in runc gvisor kata; do
		sed "s|image: .*|image: $IMAGE|" "$DEPLOY/$tier.yaml" | kubectl apply -f -
	done
	kubectl scale sandboxwarmpool/kata --replicas 0
	kubeconfig worker.kubeconfig "$(kubectl create token fanseal-worker --duration 24h)"
	await kubectl wait --for jsonpath='{.status.readyReplicas}'=4 sandboxwarmpool/runc sandboxwarmpool/gvisor
}

prepare_for_fleet() {
	start_controllers
	echo 1 >/proc/sys/net/ipv4/ip_forward
	daemon kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override localhost --proxy-mode nftables --masquerade-all \
		--healthz-bind-address 127.0.0.1:10256 --oom-score-adj 0 --conntrack-max-per-core 0 \
		--conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
	fill Corefile >Corefile
	daemon coredns
	ctr -n k8s.io images import "$FLEET_IMAGES"
}

cd "$DIR"
private_mounts
private_network
credentials
start_kubernetes
if [[ -n $FLEET_IMAGES ]]; then prepare_for_fleet; else deploy_rooms; fi
touch ready
wait
