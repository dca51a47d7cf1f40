#!/bin/sh
# Installs into a virtual environment, with the CPU build of torch: install.sh FOLDER WHAT...
# The default build of torch on Linux brings several gigabytes of CUDA libraries.
set -eu
environment=$1
shift
constraints=${CONSTRAINTS:-$(dirname "$0")/../constraints.txt}

if [ ! -x "$environment/bin/uv" ]; then
    "${PYTHON:-python3}" -m venv "$environment"
    "$environment/bin/pip" install --quiet uv
fi

# uv does not read pip's settings, in which a closed network names its mirror.
if mirror=${UV_DEFAULT_INDEX:-${PIP_INDEX_URL:-$("$environment/bin/pip" config get global.index-url 2> /dev/null)}}; then
    export UV_DEFAULT_INDEX="$mirror"
fi

install() {
    "$environment/bin/uv" pip install --quiet --compile-bytecode --python "$environment" --constraints "$constraints" "$@"
}

if ! refusal=$(UV_HTTP_RETRIES=1 install --torch-backend cpu "$@" 2>&1); then
    echo "$refusal" | head -n 1 >&2
    echo "The CPU build of torch could not be installed, so the default build is used." >&2
    install "$@"
fi
