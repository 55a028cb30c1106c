# What the scripts in this folder share. They source it.

readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/fanseal
# What sandboxes use. Root's run as nobody, who can enter neither root's home nor a Python kept there.
SANDBOX_TOOLS=$CACHE/tools SANDBOX_PYTHON=python3
if ((EUID == 0)); then SANDBOX_TOOLS=/var/cache/fanseal SANDBOX_PYTHON=/usr/bin/python3; fi

say() { echo "$(basename "$0" .sh): $*" >&2; }

die() {
	say "$*"
	exit 1
}

# lacking REASON says why a check is left out. Under CI=true that fails.
lacking() {
	[[ ${CI:-} != true ]] || die "$* (under CI=true nothing may be skipped)"
	say "skipped: $*"
}

# apt_install PROGRAM:PACKAGE... installs the package of each missing program.
# Without root and apt-get it only says so: the tests that lack something skip.
apt_install() {
	local pair missing=()
	for pair; do
		command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]})) || return 0
	if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
		say "some tests will skip until root runs: apt-get install ${missing[*]}"
		return 0
	fi
	apt-get update -qq >&2
	# shellcheck disable=SC2048 # an entry may name several packages
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${missing[*]} >/dev/null
}

# go_tool PACKAGE VERSION ARGUMENT... runs a tool, which is built once.
go_tool() {
	local home=$CACHE/tools/${1##*/}-$2
	if [[ ! -x $home/${1##*/} ]]; then
		say "building ${1##*/} $2, once"
		GOBIN=$home go install "$1@$2"
	fi
	"$home/${1##*/}" "${@:3}"
}

# conda_install PACKAGE=VERSION FOLDER installs a package from conda-forge.
conda_install() {
	local conda
	if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
		say "${1/=/ } is missing: put it on PATH, or install micromamba and run this again"
		return 0
	fi
	(umask 022 && MAMBA_ROOT_PREFIX=$CACHE/tools/mamba "$conda" create -q -y -p "$2" --override-channels -c conda-forge "$1") >&2
}

# conda_tool PACKAGE=VERSION PROGRAM adds a program from conda-forge to the end of PATH. It is installed once.
conda_tool() {
	local home=$CACHE/tools/${1/=/-}
	PATH=$PATH:$home/bin
	command -v "$2" >/dev/null || conda_install "$1" "$home"
}

# Debian has no S3 server that honours conditional writes.
install_seaweedfs() { conda_tool seaweedfs=4.18 weed; }

# python_env PYTHON FOLDER PACKAGE... prints the path of a virtual environment in FOLDER
# that has these packages from PyPI. It is made once.
python_env() {
	local python=$1 home
	home=$2/python-$({ "$python" -VV && echo "${@:3}"; } | cksum | cut -d ' ' -f 1)
	if [[ ! -e $home/complete ]]; then
		say "installing ${*:3}, once"
		(umask 022 && "$python" -m venv --clear "$home" && "$home/bin/pip" install -q --only-binary :all: "${@:3}") >&2 || return
		touch "$home/complete"
	fi
	echo "$home"
}

readonly HATCHLING=hatchling==1.33.0 PYTEST=(pytest==9.2.0 pytest-xdist==3.9.0) PANDAS_STUBS=pandas-stubs==3.1.2.261202
# What the Python package, its tests and the Python linters need.
readonly PYTHON_TEST_PACKAGES=(cryptography==51.0.1 rfc3161-client==1.0.9 pandas==3.1.2 numpy==2.4.6 optuna==5.1.0 matplotlib==3.11.2
	"${PYTEST[@]}" nbclient==0.11.0 ipykernel==7.4.0 "$HATCHLING"
	ruff==0.17.8 mypy==1.18.2 "$PANDAS_STUBS")

readonly NO_PYTHON="they need a python3, of 3.11 or later, that has venv"
has_python() { python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

# python_tools prints the path of a virtual environment with those packages, and without fanseal.
python_tools() { python_env python3 "$CACHE/tools" "${PYTHON_TEST_PACKAGES[@]}"; }

# evaluator_env NAME prints the path of a virtual environment with pytest and one evaluator. Each has its own, as its users would.
evaluator_env() {
	case $1 in
	inspect) python_env python3 "$CACHE/tools" inspect-ai==0.3.299 types-PyYAML==6.0.12.20261229 "$PANDAS_STUBS" "${PYTEST[@]}" ;;
	verifiers) python_env python3 "$CACHE/tools" verifiers==0.4.1.dev86 "$PANDAS_STUBS" "${PYTEST[@]}" ;;
	esac
}
