#!/usr/bin/env bash
# Runs go vet and golangci-lint on everything, the tests behind build tags included,
# compares the exported Go names with the release's, and runs ruff and mypy on the Python.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CGO_ENABLED=0
. scripts/common.sh

# Python from before these checks is left alone for as long as its text is that of this commit.
readonly UNCHECKED=851e2a6a346853cb5f27e27a03213e6ed886eace

lint_python() {
	local tools old file all=() sources=() package=() inspect=() verifiers=()
	tools=$(python_tools)/bin
	old=$(git ls-tree -r "$UNCHECKED")
	while IFS= read -r -d '' file; do
		[[ -f $file && $old != *"$(git hash-object "$file")"* ]] || continue
		all+=("$file")
		case /$file in
		*/testdata/* | */testkit/* | */tests/*) ;;
		/python/fanseal/inspect/* | /examples/inspect/*) inspect+=("$file") ;;
		/python/fanseal/verifiers/* | /python/fanseal_bash/* | /examples/verifiers/*) verifiers+=("$file") ;;
		/python/* | /examples/optuna/*) package+=("$file") ;;
		*) sources+=("$file") ;;
		esac
	done < <(git ls-files -z --cached --others --exclude-standard '*.py' '*.pyi')
	"$tools/ruff" check --quiet --no-cache "${all[@]}"
	local mypy=("$tools/mypy" --strict --no-error-summary --platform linux)
	"${mypy[@]}" --cache-dir .tools/mypy-package "${package[@]}"
	"${mypy[@]}" --cache-dir .tools/mypy-inspect --python-executable "$(evaluator_env inspect)/bin/python" "${inspect[@]}"
	# verifiers has annotations, and no py.typed to say so.
	"${mypy[@]}" --cache-dir .tools/mypy-verifiers --python-executable "$(evaluator_env verifiers)/bin/python" --follow-untyped-imports "${verifiers[@]}"
	# What runs in sandboxes has other packages than these tools.
	"${mypy[@]}" --cache-dir .tools/mypy --no-site-packages "${sources[@]}"
}

go vet -tags k8s,live,release ./...
go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint v2.15.0 run --build-tags k8s,live,release ./...
scripts/compat.sh
if has_python; then lint_python; else lacking "ruff and mypy: $NO_PYTHON"; fi
