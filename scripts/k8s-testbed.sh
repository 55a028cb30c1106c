#!/usr/bin/env bash
# A one-node Kubernetes cluster with the agent-sandbox controller, runc and
# gVisor, for testing the agentsandbox provider. It needs root on Debian 12.
#
#   k8s-testbed.sh install           fetch and build the tools, once
#   k8s-testbed.sh up DIR            start a cluster that keeps its files in DIR
#   k8s-testbed.sh fleet DIR IMAGES  start one for a fleet instead: it has Services, DNS and the images
#                                    in that file, and needs no tool built, since it has no sandboxes
#   k8s-testbed.sh run DIR CMD...    run a command that can reach the cluster
#   k8s-testbed.sh down DIR          stop it
#   k8s-testbed.sh test [FLAG...]    all of that around `go test -tags k8s`
#
# The cluster has user, network, mount and PID namespaces of its own. It has no
# link to the host's network, and ends with its first process.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

readonly KUBERNETES=1.34.3
readonly COREDNS=1.8.4
readonly AGENT_SANDBOX=v1.0.13
readonly GVISOR=v0.0.0-20260224225140-573d5e7127a8

SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly SCRIPTS
. "$SCRIPTS/common.sh"
readonly TOOLS=$CACHE/k8s-testbed
readonly TOOL_PATH=$TOOLS/$KUBERNETES/bin:$TOOLS/$AGENT_SANDBOX:$TOOLS/$GVISOR:$TOOLS/debian/usr/bin

install_debian() {
	apt_install containerd:containerd runc:runc tini:tini nft:nftables ip:iproute2 openssl:openssl
	[[ -d $TOOLS/debian ]] && return
	# Unpacked and not installed, which would start an etcd on the host.
	local stage deb
	stage=$(mktemp -d "$TOOLS/stage.XXXXXX")
	(cd "$stage" && apt-get -o APT::Sandbox::User=root download etcd-server containernetworking-plugins)
	for deb in "$stage"/*.deb; do dpkg -x "$deb" "$stage/root"; done
	mv "$stage/root" "$TOOLS/debian"
	rm -r "$stage"
}

install_kubernetes() {
	[[ -x $TOOLS/$KUBERNETES/bin/kubelet ]] && return
	command -v micromamba >/dev/null || die "micromamba is needed, to fetch Kubernetes from conda-forge"
	MAMBA_ROOT_PREFIX=$TOOLS/mamba micromamba create -q -y -p "$TOOLS/$KUBERNETES" --override-channels -c conda-forge \
		"kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES"
}

# build NAME PACKAGE@VERSION leaves the program at $TOOLS/VERSION/NAME.
build() {
	local name=$1 package=$2 home=$TOOLS/${2##*@} stage
	[[ -x $home/$name ]] && return
	say "building $name, which takes minutes"
	stage=$(mktemp -d "$TOOLS/stage.XXXXXX")
	(cd "$stage" && GOBIN=$stage nice -n 19 go install -p 1 -ldflags='-s -w' "$package")
	mkdir -p "$home"
	mv "$stage"/* "$home/$name"
	rmdir "$stage"
}

install_crds() {
	[[ -f $TOOLS/$AGENT_SANDBOX/crds.yaml ]] && return
	local crd
	(cd "$TOOLS" && go mod download "sigs.k8s.io/agent-sandbox@$AGENT_SANDBOX")
	for crd in "$(go env GOMODCACHE)/sigs.k8s.io/agent-sandbox@$AGENT_SANDBOX"/k8s/crds/*.yaml; do
		echo ---
		cat "$crd"
	done >"$TOOLS/crds.part"
	mv "$TOOLS/crds.part" "$TOOLS/$AGENT_SANDBOX/crds.yaml"
}

install_node() {
	mkdir -p "$TOOLS"
	"$SCRIPTS/docker-testbed.sh" install
	install_debian
	install_kubernetes
}

install_tools() {
	install_node
	build agent-sandbox-controller "sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller@$AGENT_SANDBOX"
	install_crds
	# Debian's runsc comes without the containerd shim, and cannot give a pod a network stack.
	CGO_ENABLED=0 build containerd-shim-runsc-v1 "gvisor.dev/gvisor/shim@$GVISOR"
	CGO_ENABLED=0 build runsc "gvisor.dev/gvisor/runsc@$GVISOR"
}

# export_image DIR leaves the files of the Docker tests' full image in DIR/layer.tar.
export_image() {
	local engine=(docker --host "unix://$1/docker/sock") status=0
	"$SCRIPTS/docker-testbed.sh" up "$1/docker" full >/dev/null &&
		"${engine[@]}" export --output "$1/layer.tar" "$("${engine[@]}" create --network none fanseal.test/full true)" || status=$?
	"$SCRIPTS/docker-testbed.sh" down "$1/docker"
	return "$status"
}

# hierarchies lists the mount points of the control groups.
hierarchies() { findmnt -n -l -t cgroup,cgroup2 -o TARGET; }

make_cgroup() {
	local root file
	for root in $(hierarchies); do
		mkdir "$root/$1"
		# A version 1 cpuset starts with no processor and no memory.
		for file in cpuset.cpus cpuset.mems; do
			if [[ -f $root/$file ]]; then cat "$root/$file" >"$root/$1/$file"; fi
		done
		# By default all the pods together weigh as one process, and starve on a busy machine. Make it four.
		if [[ -f $root/$1/cpu.shares ]]; then echo 4096 >"$root/$1/cpu.shares"; fi
	done
}

# first_process DIR prints the ID of the running cluster's first process, or fails.
first_process() {
	local parent child
	parent=$(cat "$1/pid" 2>/dev/null) || return
	grep -qaF "$1" "/proc/$parent/cmdline" 2>/dev/null || return
	read -r child _ <"/proc/$parent/task/$parent/children" || true
	[[ -n $child ]] && echo "$child"
}

up() {
	local dir=$1 images=${2:-} cgroup=fanseal-k8s-$$ parent
	[[ -n $images || -x $TOOLS/$GVISOR/runsc ]] || die "the tools are missing: run $0 install"
	mkdir -p "$dir"
	[[ -z $(ls -A "$dir") ]] || die "$dir is not empty: name a new folder"
	chmod 711 "$dir"
	mkdir "$dir/log"
	export_image "$dir"
	echo "$cgroup" >"$dir/cgroup"
	make_cgroup "$cgroup"

	# In a user namespace gVisor's shim goes on without lowering its OOM score,
	# which root may not do in many containers and CI machines.
	PATH=$TOOL_PATH:$PATH CGROUP=$cgroup CNI=$TOOLS/debian/usr/lib/cni CRDS=$TOOLS/$AGENT_SANDBOX/crds.yaml FLEET_IMAGES=$images \
		unshare --user "$SCRIPTS/k8s-testbed/node.sh" "$dir" </dev/null >"$dir/log/node.log" 2>&1 &
	parent=$!
	echo "$parent" >"$dir/pid"
	while [[ /proc/$parent/ns/user -ef /proc/$$/ns/user ]]; do sleep 0.05; done
	echo '0 0 65536' >"/proc/$parent/gid_map"
	echo '0 0 65536' >"/proc/$parent/uid_map"

	local deadline=$((SECONDS + 600))
	until [[ -e $dir/ready ]]; do
		if ((SECONDS > deadline)) || ! kill -0 "$parent" 2>/dev/null; then
			tail -n 20 "$dir/log/node.log" >&2
			down "$dir"
			die "the cluster did not come up: see $dir/log"
		fi
		sleep 0.5
	done
	say "the cluster is up: try $0 run $dir kubectl get pods -A"
}

fleet() {
	install_node
	conda_tool "coredns=$COREDNS" coredns
	up "$1" "$(realpath "$2")"
}

run() {
	local dir=$1 first
	shift
	first=$(first_process "$dir") || die "no cluster is running in $dir"
	PATH=$dir/bin:$TOOLS/$KUBERNETES/bin:$PATH KUBECONFIG=$dir/admin.kubeconfig FANSEAL_TEST_K8S=$dir \
		nsenter --target "$first" --net -- "$@"
}

down() {
	local dir=$1 first root
	if first=$(first_process "$dir"); then
		kill -KILL "$first"
		timeout 60 tail --pid="$first" --sleep-interval=0.1 -f /dev/null
	fi
	[[ -s $dir/cgroup ]] || return 0
	for root in $(hierarchies); do
		root=$root/$(cat "$dir/cgroup")
		if [[ -d $root ]]; then find "$root" -depth -type d -exec rmdir {} +; fi
	done
	rm -f "$dir/pid" "$dir/cgroup" "$dir/ready"
}

finish() {
	local status=$?
	down "$1"
	if ((status)); then say "the cluster's logs are in $1/log"; else rm -rf "$1"; fi
}

run_tests() {
	install_tools
	cluster=$(mktemp -d "${TMPDIR:-/tmp}/fanseal-k8s.XXXXXX")
	trap 'finish "$cluster"' EXIT
	cd "$SCRIPTS/.."
	up "$cluster"
	# Building comes before entering the cluster's network, from which no module can be fetched.
	go build -o "$cluster/bin/" ./cmd/enqueue ./cmd/report
	go test -tags k8s -count=1 -timeout 60m -run '^TestCluster' -v \
		-exec "'$SCRIPTS/k8s-testbed.sh' run '$cluster'" ./providers/agentsandbox "$@"
}

((EUID == 0)) || die "run this as root: a kubelet needs control groups and mounts"
case ${1:-}:$(($# > 1)) in
install:0) install_tools ;;
up:1 | fleet:1 | run:1 | down:1) "$1" "$(realpath -m "$2")" "${@:3}" ;;
test:?) run_tests "${@:2}" ;;
*) die "usage: $0 install | up DIR | fleet DIR IMAGES | run DIR COMMAND... | down DIR | test [GO TEST FLAGS]" ;;
esac
