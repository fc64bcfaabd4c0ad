#!/bin/sh
# Installs evalkit, and the exact packages of requirements.txt, for the given Python. Both actions use it.
set -eu
python=$1
cd "$(dirname "$0")/.."

# pip fetches only uv, which installs the rest several times as fast.
sed -n '/^uv==/,/[^\\]$/p' requirements.txt |
  "$python" -m pip install --quiet --no-cache-dir --disable-pip-version-check --require-hashes -r /dev/stdin

install() {
  "$python" -m uv pip install --quiet --no-cache --no-config --system-certs --python "$python" --no-deps "$@"
}
install --require-hashes -r requirements.txt
install --no-build-isolation .
