#!/usr/bin/env bash
# Prints the path of a virtual environment with numpy and the tools that the benchmarks compare fanseal with.
# It is made once. None of them reports anything to anyone.
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

python_env "$SANDBOX_PYTHON" "$SANDBOX_TOOLS" numpy==2.4.6 joblib==1.5.2 optuna==5.1.0
