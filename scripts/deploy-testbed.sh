#!/usr/bin/env bash
# Deploys a fleet from the files of deploy/, and tests it. It needs root on Debian 12, and micromamba.
#
#   deploy-testbed.sh compose|kustomize|systemd [GO TEST FLAG...]
#
# The engine or the cluster has a network namespace of its own, with no link to this machine's.
# FANSEAL_TEST_IMAGES may name a file that deploy-testbed/images.sh has written.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

case ${1:-} in
compose | systemd) testbed=$PWD/scripts/docker-testbed.sh ;;
kustomize) testbed=$PWD/scripts/k8s-testbed.sh ;;
*) die "usage: $0 compose|kustomize|systemd [GO TEST FLAG...]" ;;
esac
((EUID == 0)) || die "run this as root: it starts a container engine"

# The engine's sockets need a short path.
dir=$(mktemp -d /tmp/fanseal-deploy.XXXXXX)
chmod 711 "$dir"
trap '"$testbed" down "$dir/host"; rm -rf --one-file-system "$dir"' EXIT
images=${FANSEAL_TEST_IMAGES:-$dir/images.tar}
[[ -f $images ]] || scripts/deploy-testbed/images.sh "$images"
install_seaweedfs
# Nothing can be fetched from inside.
go build -o .tools/test-bin/ ./cmd/... ./examples/fanout-cartpole

if [[ $1 == kustomize ]]; then
	"$testbed" fleet "$dir/host" "$images"
	enter="'$testbed' run $dir/host"
else
	apt_install ip:iproute2 iptables:iptables
	conda_tool docker-compose=5.1.4 docker-compose
	"$testbed" bridged "$dir/host"
	export DOCKER_HOST=unix://$dir/host/sock
	docker load --quiet --input "$images" >/dev/null
	enter="nsenter --net --target $(<"$dir/host/pid")"
fi
go test -count=1 -timeout 30m -v -exec "$enter" -run '^TestDeployedFleet$' ./e2e/deploy -with "$@"
