#!/usr/bin/env bash
# Fuzzes every parser in turn, each for the given time: fuzz.sh 10s
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

grep -rHoE --include='*_test.go' '^func Fuzz\w+' . | sort | while IFS=: read -r file name; do
	echo "${file%/*} ${name#func }"
	go test -run '^$' -fuzz "^${name#func }\$" -fuzztime "$1" -fuzzminimizetime 2s "${file%/*}" </dev/null | tail -n 20 | { grep -v '^fuzz: ' || true; }
done
