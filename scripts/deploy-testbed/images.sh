#!/usr/bin/env bash
# Builds deploy/Dockerfile on stand-ins for its base images: images.sh FILE
#
# FILE gets that image, stand-ins for the others that a fleet runs, and a machine with systemd.
# No registry of images is asked. The engine's files stay in the cache, so a second build is quick.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
. scripts/common.sh

readonly ENGINE=$CACHE/deploy-engine NPM=10.9.2
export DOCKER_HOST=unix://$ENGINE/sock DOCKER_BUILDKIT=1

# Debian's client has BuildKit built in. The builds use this machine's network, to fetch packages.
build() { /usr/bin/docker build --quiet --network host "$@" >/dev/null; }

import_debian() {
	[[ -z $(docker image ls --quiet debian-minbase) ]] || return 0
	say "making a Debian image, once"
	unshare --mount debootstrap --variant=minbase bookworm "$stage/debian" >&2
	tar -c -C "$stage/debian" --exclude='*.deb' --exclude=./usr/share/{doc,locale,man} . |
		docker import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' - debian-minbase >/dev/null
}

fill_context() {
	mkdir -p "$1/npm"
	cp -aL "$(go env GOROOT)" "$1/go"
	cp -aL "$(command -v weed)" /etc/ssl/certs/ca-certificates.crt "$1"
	tar -xz -C "$1/npm" --strip-components 1 -f "$stage/$(cd "$stage" && npm pack --silent "npm@$NPM")"
}

# stand_in IMAGE... fails for an image that has no stage, which the engine would otherwise pull.
stand_in() {
	local image repository
	for image; do
		repository=${image%:*}
		build -f scripts/deploy-testbed/Dockerfile --target "${repository##*/}" -t "$image" \
			--build-arg GOPROXY="$(go env GOPROXY)" --build-arg NPM_REGISTRY="$(npm config get registry)" "$stage/context"
	done
}

scripts/docker-testbed.sh install
apt_install debootstrap:debootstrap npm:npm
install_seaweedfs
stage=$(mktemp -d)
trap 'scripts/docker-testbed.sh stop "$ENGINE"; rm -rf --one-file-system "$stage"' EXIT
scripts/docker-testbed.sh up "$ENGINE" node >/dev/null

mapfile -t bases < <(awk '$1 == "FROM" { print $2 }' deploy/Dockerfile)
mapfile -t services < <(awk '$1 == "image:" && $2 != "fanseal" { print $2 }' deploy/compose.yaml deploy/kubernetes/*.yaml | sort -u)
import_debian
fill_context "$stage/context"
stand_in "${bases[@]}" "${services[@]}"
say "building deploy/Dockerfile, which takes minutes the first time"
build -f deploy/Dockerfile -t fanseal .
build -t fanseal.test/systemd - <scripts/deploy-testbed/systemd.Dockerfile
docker save --output "$1" fanseal fanseal.test/systemd "${services[@]}"
docker image prune --force >/dev/null
