#!/usr/bin/env bash
# Prints the path of a virtual environment with numpy and the tools that the benchmarks compare fanseal with.
# It is made once. None of them reports anything to anyone.
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Root's sandboxes run as nobody, who cannot enter root's home.
python=python3 folder=$CACHE/tools
if ((EUID == 0)); then python=/usr/bin/python3 folder=/var/cache/fanseal; fi
python_env "$python" "$folder" numpy==2.4.6 joblib==1.5.2 optuna==5.1.0
