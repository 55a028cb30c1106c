#!/usr/bin/env bash
# Runs go vet and golangci-lint on everything, the tests behind build tags included,
# and compares the exported Go names with the release's.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CGO_ENABLED=0
. scripts/common.sh

go vet -tags k8s,live ./...
go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint v2.15.0 run --build-tags k8s,live ./...
scripts/compat.sh
