#!/usr/bin/env bash
# Installs the Python package in a new environment, and tests that copy: test-python.sh [PYTEST-ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

if ! has_python; then
	lacking "the Python tests: $NO_PYTHON"
	exit
fi
tools=$(python_tools)
if [[ ! -e $tools/wheels/complete ]]; then
	"$tools/bin/pip" download -q --only-binary :all: -d "$tools/wheels" "${PYTHON_TEST_PACKAGES[@]}"
	touch "$tools/wheels/complete"
fi

venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
python3 -m venv --without-pip "$venv"
"$tools/bin/pip" --python "$venv/bin/python" install -q --no-compile --no-index --find-links "$tools/wheels" ./python

# run_pytest PYTHON ARGUMENT... A suite in which -k selects nothing has not failed.
status=0 selecting=$#
run_pytest() { "$1" -m pytest -q -n 2 "${@:2}" || (($? == 5 && selecting)) || status=1; }
site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# The environment has only what the package declares. pytest, Optuna and Jupyter are lent by
# PYTHONPATH, so a test that clears it sees what a user would.
PYTHONPATH=$(site_packages "$tools") run_pytest "$venv/bin/python" python/tests \
	--ignore python/tests/inspect_plugin --ignore-glob 'python/tests/test_verifiers*' "$@"

# Each evaluator's environment is lent the installed package, with its entry points.
mkdir "$venv/lent"
ln -s "$(site_packages "$venv")"/fanseal* "$venv/lent"
inspect=$(evaluator_env inspect)
verifiers=$(evaluator_env verifiers)
PYTHONPATH=$venv/lent run_pytest "$inspect/bin/python" python/tests/inspect_plugin "$@"
PYTHONPATH=$venv/lent run_pytest "$verifiers/bin/python" python/tests/test_verifiers*.py "$@"
exit "$status"
