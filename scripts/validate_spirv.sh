#!/usr/bin/env bash
# usage: validate_spirv.sh SPIRV_VAL COMMAND...
# Runs a command, and then gives every SPIR-V module that it compiled to spirv-val.
set -euo pipefail
shopt -s nullglob

dumps=$(mktemp --directory)
trap 'rm -rf "$dumps"' EXIT
status=0
CUBIST_DUMP=$dumps "${@:2}" || status=$?
for module in "$dumps"/*.spv; do
  # Two extensions allow these. The validation layers check that the device has them.
  "$1" --target-env vulkan1.2 --workgroup-scalar-block-layout --allow-vulkan-32-bit-bitwise \
    "$module" || status=1
done
exit "$status"
