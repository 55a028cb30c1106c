#!/usr/bin/env bash
# Fails if a program that builds against the release's Go packages could fail to build against these.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CGO_ENABLED=0
. scripts/common.sh

readonly RELEASE=1b71e2627c154641a107f9a9457e30457566b6bc
readonly VERSION=v0.0.0-20261211212107-2c960c75c82f
module=$(go list -m)
# The export data differs with the toolchain and the platform.
released=$CACHE/api/$RELEASE-$VERSION-$(go env GOVERSION GOOS GOARCH | paste -sd-)

apidiff() { go_tool golang.org/x/exp/cmd/apidiff "$VERSION" "$@"; }

if [[ ! -f $released ]]; then
	git cat-file -e "$RELEASE^{commit}" 2>/dev/null ||
		die "this checkout lacks the release, commit ${RELEASE:0:7}; in a shallow clone, run git fetch --unshallow"
	say "reading the release's API, once"
	mkdir -p "${released%/*}"
	work=$(mktemp -d "$released.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	git archive "$RELEASE" | tar -x -C "$work"
	(
		cd "$work"
		# Nobody can import a command, or a folder that has only tests.
		find . -name '*_test.go' -delete
		go list -f '{{if eq .Name "main"}}{{.Dir}}{{end}}' ./... | while read -r dir; do rm "$dir"/*.go; done
		apidiff -m -w api "$module"
	)
	mv "$work/api" "$released"
fi

# apidiff leaves out internal packages, and exits 0 whatever it finds.
broken=$(apidiff -m -incompatible "$released" "$module" 2> >(grep -v '^Ignoring internal' >&2))
[[ -z $broken ]] || die "these changes break the API of the release, commit ${RELEASE:0:7}:"$'\n'"$broken"
echo "compat: the release's Go API still works"
