#!/usr/bin/env bash
# Runs the linters and every test. make test calls it with the services started.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# run_tests prints what failed, and why any test was skipped.
run_tests() {
	local status=0 log
	log=$(mktemp "$logs/XXXXXX")
	# Many tests mostly wait, so even two cores can take four at once.
	# lint.sh has run go vet.
	go test -count=1 -vet=off -timeout 40m -parallel "$(($(getconf _NPROCESSORS_ONLN) + 2))" -v "$@" >"$log" || status=$?
	# A package's last line says whether what came before it matters.
	awk '/^ok  \t/ { print } /^(ok  |\?   )\t/ { held = ""; next }
		!/^ *(=== |--- PASS)/ { held = held $0 "\n" }
		/^FAIL\t/ { printf "%s", held; held = "" }
		END { printf "%s", held }' "$log"
	grep -oE '[^ ].*; make test sets up what it can$' "$log" | sed -E 's/^[a-z0-9_]+\.go:[0-9]+: (.*); make test.*/skipped: \1/' | sort | uniq -c || true
	return "$status"
}

scripts/lint.sh
# Built ahead, so that two packages' tests do not both build them.
CGO_ENABLED=0 go build -o .tools/test-bin/ ./cmd/... ./examples/fanout-cartpole
# The race detector would slow these and watch nothing: e2e only drives the commands, and the others start no goroutine.
readonly NO_RACE=(./e2e ./cmd/internal/gate ./scoreboard ./scoreboard/internal/analysis)
without_race() {
	local status=0
	CGO_ENABLED=0 run_tests -p 1 "${NO_RACE[@]}" || status=$?
	scripts/test-python.sh || status=$?
	# Millions of calls through interpreters would take an hour under the race detector.
	CGO_ENABLED=0 run_tests -run SameBits ./internal/guest || status=$?
	return "$status"
}
without_race &
others=$! status=0
packages=$(go list ./... | grep -vxFf <(go list "${NO_RACE[@]}"))
if command -v "$(go env CC)" >/dev/null; then
	CGO_ENABLED=1 run_tests -race $packages || status=$?
else
	(lacking "the race detector: it needs a C compiler") && run_tests $packages || status=$?
fi
wait "$others" || status=$?
exit "$status"
