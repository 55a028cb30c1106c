#!/usr/bin/env bash
# A private Podman, serving Docker's API on a socket, for testing the docker provider. It needs
# root on Debian. Podman is unpacked and not installed, so no other engine or service changes.
#
#   podman-testbed.sh up DIR         start it, with its files in DIR, and print the variables that lead the tests to it
#   podman-testbed.sh down DIR       stop it and remove its files
#   podman-testbed.sh test [FLAG...] both, around the provider's tests
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly SCRIPTS
. "$SCRIPTS/common.sh"
readonly ROOT=$CACHE/tools/podman
# The tests of what a room does. Those of builds, networks, gVisor and a stopped engine are left to Docker.
readonly TESTS=(Conformance Confinement Kept LastingSessions ImageWithOnly Command AKillForMemory AContainerKilled AVolumesLife PullsAndPins
	KilledWorker ReapingSpares WarmSandboxes InsideATasksImage FilesAndCarry RootCanEnd KillFromOutside SandboxEndsWithItsConnection)

install() {
	apt_install runc:runc docker:docker.io busybox:busybox node:nodejs /usr/bin/python3:python3
	[[ -d $ROOT ]] && return
	local stage deb
	mkdir -p "$CACHE/tools"
	stage=$(mktemp -d "$CACHE/tools/stage.XXXXXX")
	apt-get update -qq
	apt-get install -y -qq --download-only --reinstall --no-install-recommends -o APT::Sandbox::User=root -o Dir::Cache::archives="$stage" \
		podman conmon golang-github-containers-common
	for deb in "$stage"/*.deb; do dpkg -x "$deb" "$stage/root"; done
	mv "$stage/root" "$ROOT"
	rm -r "$stage"
}

# PODMAN is the command, cut off from the machine's own settings and storage.
use() {
	dir=$1
	VARIABLES=(PATH="$PATH" HOME="$dir" LD_LIBRARY_PATH="$ROOT/usr/lib/$(uname -m)-linux-gnu" CONTAINERS_CONF="$dir/containers.conf"
		CONTAINERS_STORAGE_CONF="$dir/storage.conf" CONTAINERS_REGISTRIES_CONF="$dir/registries.conf")
	PODMAN=(env -i "${VARIABLES[@]}" "$ROOT/usr/bin/podman")
}

configure() {
	mkdir -p "$dir/.config/containers"
	cp "$ROOT/etc/containers/policy.json" "$dir/.config/containers"
	printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/data"\nrunroot = "%s/run"\n' "$dir" "$dir" >"$dir/storage.conf"
	printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >"$dir/registries.conf"
	cat >"$dir/containers.conf" <<-END
		[containers]
		seccomp_profile = "$ROOT/usr/share/containers/seccomp.json"
		[network]
		network_config_dir = "$dir/networks"
		[engine]
		conmon_path = ["$ROOT/usr/bin/conmon"]
		# conmon starts Podman again, to remove a container that has ended.
		conmon_env_vars = [$(printf '"%s", ' "${VARIABLES[@]}")]
		runtime = "runc"
		cgroup_manager = "cgroupfs"
		events_logger = "file"
		lock_type = "file"
		tmp_dir = "$dir/tmp"
	END
}

up() {
	((EUID == 0)) || die "only root can start this Podman"
	install >&2
	configure
	# conmon leaves a file named oom in its working directory.
	setsid env -C "$dir" "${PODMAN[@]}" system service --time 0 "unix://$dir/sock" </dev/null >>"$dir/log" 2>&1 &
	echo $! >"$dir/pid"
	local deadline=$((SECONDS + 120))
	until docker --host "unix://$dir/sock" version >/dev/null 2>&1; do
		if ! kill -0 $! 2>/dev/null || ((SECONDS > deadline)); then die "Podman did not start: $(tail -n 20 "$dir/log")"; fi
		sleep 0.1
	done
	"$SCRIPTS/docker-testbed.sh" images "$dir"
}

down() {
	[[ -f $dir/containers.conf ]] || return 0
	"${PODMAN[@]}" rm --all --force --time 0 >/dev/null
	local pid
	if pid=$(cat "$dir/pid" 2>/dev/null) && grep -qsF -- "$dir/sock" "/proc/$pid/cmdline"; then kill "$pid"; fi
	awk -v under="$dir/" 'index($2, under) == 1 { print $2 }' /proc/mounts | sort -r | xargs -r -n 1 umount -l
	rm -rf --one-file-system "$dir"/{.config,.local,data,run,tmp,networks,{containers,storage,registries}.conf,log,oom,pid,sock}
	rmdir --ignore-fail-on-non-empty "$dir"
}

run_tests() {
	trap down EXIT
	local variables
	variables=$(up)
	eval "$variables"
	cd "$SCRIPTS/.."
	go test -count=1 -timeout 30m -run "^Test($(IFS='|' && echo "${TESTS[*]}"))" -skip /runsc "$@" ./providers/docker
}

case ${1:-}:$# in
up:2 | down:2)
	use "$(realpath -m "$2")"
	"$1"
	;;
test:*)
	use "$(mktemp -d /tmp/fanseal-podman.XXXXXX)"
	run_tests "${@:2}"
	;;
*) die "usage: $0 up DIR | down DIR | test [FLAG...]" ;;
esac
