#!/usr/bin/env bash
# Builds an archive and a Python wheel for each platform: release.sh DIR OS/ARCH...
# Both have the three commands, and the two npm assets with their licences. The archive adds the manual and the examples.
set -euo pipefail
out=$(mkdir -p "$1" && cd "$1" && pwd)
shift
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CGO_ENABLED=0
. scripts/common.sh

version=${VERSION:-$(git describe --tags --always --dirty)}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
go run ./scripts/export-assets "$stage/assets"
hatchling=$(python_env python3 "$CACHE/tools" "$HATCHLING")/bin/hatchling

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=fanseal-$version-$os-$arch
	cp -R "$stage/assets" "$stage/$name"
	GOOS=$os GOARCH=$arch go build -trimpath -o "$stage/$name/" \
		-ldflags "-s -w -X github.com/fanseal/fanseal/internal/version.release=$version" ./cmd/...
	git ls-files -z README.md docs examples schemas/'*.json' deploy | tar -c --null -T - | tar -x -C "$stage/$name"
	chmod -R a+rX "$stage/$name"
	tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
	echo "$out/$name.tar.gz"
	(cd python && GOOS=$os GOARCH=$arch FANSEAL_RELEASE=$version "$hatchling" build -t wheel -d "$stage/wheels")
done
cd "$stage/wheels"
wheels=(*.whl)
mv "${wheels[@]}" "$out"
cd "$out"
shasum -a 256 fanseal-"$version"-*.tar.gz "${wheels[@]}" >SHA256SUMS
printf '%s\n' "${wheels[@]/#/$out/}"
