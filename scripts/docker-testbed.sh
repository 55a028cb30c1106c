#!/usr/bin/env bash
# A private Docker engine with runc and gVisor, for testing the docker provider.
# It needs root. Its images are made from this machine's own programs, so it
# needs no registry, and it leaves the host's network and any other engine alone.
#
#   docker-testbed.sh install             install the Debian packages that are missing
#   docker-testbed.sh up DIR [IMAGE...]   start an engine that keeps its files in DIR, and
#                                         print the variables that lead the tests to it
#   docker-testbed.sh images DIR          do the same for an engine that already answers at DIR/sock
#   docker-testbed.sh bridged DIR         start one with no images, whose containers have networks. It is in
#                                         a network namespace of its own, that of the process in DIR/pid
#   docker-testbed.sh stop DIR            stop it, keeping its images for the next `up`
#   docker-testbed.sh down DIR            stop it and remove its files
#
# The images, named fanseal.test/IMAGE, are full (node, Python, sh and the usual
# tools), node (node alone), python (Python alone) and busybox.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly TOOLS=(sh bash awk basename cat chmod cmp comm cp cut date dd diff dirname dmesg du echo env expr false
	find grep head id ln ls mkdir mkfifo mktemp mv nohup od paste printf readlink realpath rm rmdir sed seq setsid
	sha256sum sleep sort stat tac tail tee test timeout touch tr true truncate uname uniq unshare wc xargs yes)

# give_up is for a machine that cannot run an engine. The tests then skip, and say why.
give_up() {
	say "$*"
	exit 0
}

engine() { docker --host "unix://$dir/sock" "$@"; }

# engine_pid prints the ID of DIR's engine, and fails if it is not running.
engine_pid() {
	local pid
	pid=$(cat "$dir/pid" 2>/dev/null) && grep -qsF -- "$dir/daemon.json" "/proc/$pid/cmdline" && echo "$pid"
}

# start_engine FLAG... starts dockerd, through the command in launch if there is one.
start_engine() {
	# The impostor shows that a runtime's name earns it no tier.
	local settings='"runtimes": {"runsc-impostor": {"path": "runc"}'
	# Debian's runsc starts only with its network stack turned off.
	if command -v runsc >/dev/null; then
		settings+=', "runsc": {"path": "'$(command -v runsc)'", "runtimeArgs": ["--network=none"]}'
	fi
	settings+='}'
	# Engine 20 would otherwise write a key to /etc/docker.
	if [[ $(dockerd --version) == "Docker version 20."* ]]; then
		settings+=', "deprecated-key-path": "'$dir/key.json'"'
	fi
	echo "{$settings}" >"$dir/daemon.json"
	rm -f "$dir/pid"
	setsid "${launch[@]}" dockerd --config-file "$dir/daemon.json" --host "unix://$dir/sock" --pidfile "$dir/pid" \
		--data-root "$dir/data" --exec-root "$dir/exec" --containerd-namespace "$name" \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$name" --bridge=none "$@" </dev/null >>"$dir/log" 2>&1 &
	local pid=$! deadline=$((SECONDS + 120))
	until engine version >/dev/null 2>&1; do
		if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$dir/log" >&2
			die "the engine did not start"
		fi
		sleep 0.1
	done
}

# add_libraries FILE... copies what the files are linked to into the image.
add_libraries() {
	{ ldd "$@" 2>/dev/null || true; } | sed -n 's|^\t.*[[:space:]]\(/[^ ]*\) (0x.*|\1|p; s|^\t\(/[^ ]*\) (0x.*|\1|p' |
		sort -u | xargs -r cp -L --parents -t "$root"
}

# add_program NAME PATH
add_program() {
	cp -L "$2" "$root/usr/bin/$1"
	add_libraries "$2"
}

add_node() {
	local node
	node=$(node -p process.execPath)
	# It stays where it is, since conda's finds its libraries from there.
	cp --parents "$node" "$root"
	[[ -e $root/usr/bin/node ]] || ln -s "$node" "$root/usr/bin/node"
	add_libraries "$node"
	# Debian's node keeps some of its built-in modules in files.
	if [[ -d /usr/share/nodejs ]]; then cp -r --parents /usr/share/nodejs "$root"; fi
}

add_python() {
	local library
	library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
	add_program python3 /usr/bin/python3
	tar -ch -C / --exclude=test --exclude='config-3*' "${library#/}" | tar -x -C "$root"
	add_libraries "$library"/lib-dynload/*.so
}

make_image() {
	local root=$dir/root tool
	rm -rf "$root"
	mkdir -p "$root"/{etc,tmp,usr/{bin,lib,lib64}}
	ln -s usr/bin usr/lib usr/lib64 "$root"
	printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n' >"$root/etc/passwd"
	case $1 in
	full)
		add_node
		add_python
		for tool in "${TOOLS[@]}"; do add_program "$tool" "$(type -P "$tool")"; done
		;;
	node) add_node ;;
	python) add_python ;;
	busybox)
		add_program busybox "$(type -P busybox)"
		for tool in $(busybox --list); do [[ $tool == busybox ]] || ln -s busybox "$root/usr/bin/$tool"; done
		;;
	*) die "there is no image called $1" ;;
	esac
	chmod -R a+rX "$root"
	chmod 1777 "$root/tmp"
	tar -c -C "$root" . | engine import --change 'ENV PATH=/usr/bin' - "fanseal.test/$1" >/dev/null
	rm -rf "$root"
}

up() {
	((EUID == 0)) || give_up "only root can start a Docker engine"
	local program
	for program in dockerd docker node busybox /usr/bin/python3; do
		command -v "$program" >/dev/null || give_up "$program is missing: run $0 install"
	done
	mkdir -p "$dir"
	engine_pid >/dev/null || start_engine --iptables=false --ip-forward=false --ip-masq=false
	images "$@"
	if grep -q '"runsc"' "$dir/daemon.json"; then echo "export FANSEAL_TEST_DOCKER_GVISOR=runsc"; fi
}

images() {
	local image have
	(($#)) || set -- full node python busybox
	have=$(engine image ls --format '{{.Repository}}')
	for image; do
		grep -qxF "fanseal.test/$image" <<<"$have" || make_image "$image"
	done
	printf 'export FANSEAL_TEST_DOCKER_HOST=%q\n' "unix://$dir/sock"
	echo "export FANSEAL_TEST_DOCKER_IMAGE=fanseal.test/full"
}

bridged() {
	mkdir -p "$dir"
	launch=(unshare --net sh -c 'ip link set lo up && exec "$@"' sh)
	start_engine
}

stop() {
	local pid deadline=$((SECONDS + 120))
	[[ -f $dir/daemon.json ]] || return 0
	if pid=$(engine_pid); then
		kill "$pid"
		while grep -qsF dockerd "/proc/$pid/cmdline"; do
			((SECONDS < deadline)) || die "the engine, process $pid, does not stop"
			sleep 0.1
		done
	fi
	awk -v under="$dir/" 'index($2, under) == 1 { print $2 }' /proc/mounts | sort -r | xargs -r -n 1 umount
	find /sys/fs/cgroup/{,*/}"$name" -depth -type d -delete 2>/dev/null || true
}

down() {
	[[ -f $dir/daemon.json ]] || return 0
	stop
	rm -rf --one-file-system "$dir"/{data,exec,root,daemon.json,key.json,log,pid,sock}
	rmdir --ignore-fail-on-non-empty "$dir"
}

case ${1:-}:$# in
install:1) apt_install dockerd:docker.io runsc:runsc bwrap:bubblewrap busybox:busybox node:nodejs /usr/bin/python3:python3 ;;
up:[2-9] | images:2 | bridged:2 | stop:2 | down:2)
	verb=$1 dir=$(realpath -m "$2")
	name=fanseal-$(cksum <<<"$dir" | cut -d ' ' -f 1)
	shift 2
	"$verb" "$@"
	;;
*) die "usage: $0 install | up DIR [IMAGE...] | images DIR | bridged DIR | stop DIR | down DIR" ;;
esac
