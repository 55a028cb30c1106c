#!/usr/bin/env bash
# Installs the Python package in a new environment, and tests that copy: test-python.sh [PYTEST-ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

tools=$(python_tools)
if [[ ! -e $tools/wheels/complete ]]; then
	"$tools/bin/pip" download -q --only-binary :all: -d "$tools/wheels" "${PYTHON_TEST_PACKAGES[@]}"
	touch "$tools/wheels/complete"
fi

venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
python3 -m venv --without-pip "$venv"
"$tools/bin/pip" --python "$venv/bin/python" install -q --no-compile --no-index --find-links "$tools/wheels" ./python

# The environment has only what the package declares. pytest, Optuna and Jupyter are lent by
# PYTHONPATH, so a test that clears it sees what a user would.
PYTHONPATH=$("$tools/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))') \
	"$venv/bin/python" -m pytest -q -n 2 python/tests "$@"
