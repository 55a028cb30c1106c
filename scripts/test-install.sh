#!/usr/bin/env bash
# Installs the last commit in each of three ways, and runs cart-pole with each from an empty folder outside the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

readonly MODULE=github.com/fanseal/fanseal
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
git clone -q . "$stage/source"
commit=$(git rev-parse HEAD)
cd "$stage"
source/scripts/release.sh dist "$(go env GOOS)/$(go env GOARCH)" >/dev/null
tar -xzf dist/*.tar.gz
archive=$(echo "$stage"/fanseal-*)

# main_job NAME FOLDER VARIABLE... uses the commands in FOLDER, with nothing else on PATH.
main_job() (
	mkdir "$stage/try-$1" && cd "$stage/try-$1"
	cp "$archive"/examples/fanout-cartpole/{sweep.yaml,trial.js} .
	env PATH="$2" XDG_CONFIG_HOME="$PWD/config" "${@:3}" /bin/sh -ec '
		enqueue sweep.yaml -bundle out
		report out -o site -publish
		report site/bundle.jsonl.gz -verify -pub site/harness.pub -page site/index.html' >log 2>&1 &&
		grep -qF '256 of 256 trials agreed' log && [[ -s site/echarts.min.js ]] || die "$1 failed: $(<log)"
	say "$1: 256 of 256 trials agreed, and the page verifies"
)

# The archive and the wheel carry their assets, so they get no cache and may fetch nothing.
alone=(FANSEAL_OFFLINE=1 XDG_CACHE_HOME="$stage/no-cache")
main_job archive "$archive" "${alone[@]}"

python3 -m venv venv
venv/bin/pip install -q dist/*.whl
main_job wheel "$stage/venv/bin" "${alone[@]}"

GOBIN=$stage/go-bin GOPRIVATE=$MODULE GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
	GIT_CONFIG_KEY_0="url.file://$stage/source.insteadOf" GIT_CONFIG_VALUE_0=https://$MODULE \
	CGO_ENABLED=0 go install -trimpath "$MODULE/cmd/...@$commit"
main_job go-install "$stage/go-bin"
