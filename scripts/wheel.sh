#!/usr/bin/env bash
# usage: wheel.sh BUILD PYTHON FOLDER
# Makes the manylinux wheel of a finished build in FOLDER, with the tools that PYTHON has.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
PATH=$(dirname "$2"):$PATH # for patchelf
"$2" -m pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
  --wheel-dir "$scratch" --config-settings cmake.source-dir=python/prebuilt \
  --config-settings cmake.define.CUBIST_BUILD="$(realpath "$1")" "$root" >&2
# It adds the libraries that a system may lack, and fails if one is too new for the platform.
"$2" -m auditwheel repair --plat "manylinux_2_34_$(uname -m)" --only-plat --wheel-dir "$3" \
  "$scratch"/*.whl >&2
