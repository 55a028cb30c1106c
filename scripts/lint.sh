#!/usr/bin/env bash
# Runs go vet and golangci-lint on everything, the tests behind build tags included,
# and compares the exported Go names with the release's.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CGO_ENABLED=0

readonly VERSION=v2.15.0
readonly LINTER=${XDG_CACHE_HOME:-$HOME/.cache}/fanseal/tools/golangci-lint-$VERSION/golangci-lint

if [[ ! -x $LINTER ]]; then
	echo "lint: building golangci-lint $VERSION, once" >&2
	GOBIN=${LINTER%/*} go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$VERSION"
fi
go vet -tags k8s,live ./...
"$LINTER" run --build-tags k8s,live ./...
scripts/compat.sh
