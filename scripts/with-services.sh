#!/usr/bin/env bash
# Runs a command with the real services that the tests use: with-services.sh COMMAND...
#
# As root on Debian or Ubuntu it installs what is missing, and keeps a private Docker
# engine for as long as the command runs. Otherwise it uses what is there, and the
# tests that lack something skip and say why. Tests start their own Redis and S3.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/common.sh

readonly BUN=1.5.0 NODE=20.20.2
readonly SCIENCE=(numpy==2.4.6 scipy==1.17.1 pandas==3.1.2 matplotlib==3.11.2 joblib==1.5.2 gymnasium==1.4.0)

install_science() {
	FANSEAL_TEST_VENV=$(python_env "$SANDBOX_PYTHON" "$SANDBOX_TOOLS" "${SCIENCE[@]}") || say "the tests will have no scientific Python"
	export FANSEAL_TEST_VENV
}

# The Go tests run the Python verifier with this interpreter, from its source in python/.
install_python_tools() {
	local home
	if home=$(python_tools); then export FANSEAL_TEST_VERIFIER=$home/bin/python; else say "the tests will have no Python verifier"; fi
}

# The tests compare programs' output with that of node 20, and Debian 12 has 18.
install_node() {
	local home=$SANDBOX_TOOLS/nodejs-$NODE
	[[ $(node --version 2>/dev/null) != "v${NODE%%.*}".* ]] || return 0
	export PATH=$home/bin:$PATH
	[[ -x $home/bin/node ]] || conda_install "nodejs=$NODE" "$home"
}

# bun's makers publish each binary as a package of its own.
install_bun() {
	local home=$SANDBOX_TOOLS/bun-$BUN package=@oven/bun-linux-x64
	if [[ $HOSTTYPE == aarch64 ]]; then package=@oven/bun-linux-aarch64; fi
	export PATH=$home/node_modules/$package/bin:$PATH DO_NOT_TRACK=1
	[[ -x $home/node_modules/$package/bin/bun ]] ||
		(umask 022 && npm install --silent --no-audit --no-fund --no-save --ignore-scripts --prefix "$home" "$package@$BUN") >&2 ||
		say "the tests will have no bun"
}

start_docker() {
	local settings
	# The engine's sockets need a short path.
	engine=$(mktemp -d /tmp/fanseal-docker.XXXXXX)
	chmod 755 "$engine"
	trap 'scripts/docker-testbed.sh down "$engine"; rm -rf --one-file-system "$engine"' EXIT
	settings=$(scripts/docker-testbed.sh up "$engine") || say "the Docker tests will have no engine"
	eval "$settings"
}

apt_install "gcc:gcc libc6-dev" "chromium:chromium fonts-dejavu-core" redis-server:redis-server node:nodejs npm:npm curl:curl strace:strace jq:jq systemd-analyze:systemd openssl:openssl
# Debian's Python makes no virtual environment without a package that has no program of its own.
/usr/bin/python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv:python3-venv
apt_install "wasm-ld:clang lld wasi-libc libclang-rt-dev-wasm32"
install_node
install_seaweedfs
conda_tool actionlint=1.7.12 actionlint
if has_python; then
	install_science
	install_python_tools
fi
if [[ $OSTYPE == linux* ]]; then install_bun; fi
if [[ $OSTYPE == linux* && -z ${FANSEAL_TEST_DOCKER_HOST:-} ]]; then
	scripts/docker-testbed.sh install
	start_docker
fi
AWS_EC2_METADATA_DISABLED=true "$@"
