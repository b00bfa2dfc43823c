#!/usr/bin/env bash
# usage: pictures.sh [BIN]
# Runs the examples in the folder BIN, and writes their output to docs/pictures as small JPEGs.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
bin=$(realpath "${1:-$root/build/release/bin}")
pictures=$root/docs/pictures
if ! command -v pamscale >/dev/null; then
  echo "pictures.sh: install Netpbm (Debian: netpbm)" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$bin/photo"
"$bin/pathtracer" --width 880 --samples 128
"$bin/nbody" --stars 12000 --frames 6 --side 440

# usage: save NAME <PPM
save() {
  pnmtojpeg --quality=85 --optimize >"$1.jpg"
}

pngtopam fractal.png | pamscale -width 880 | save photo
pngtopam spheres.png | save pathtracer
for frame in 0 2 5; do pngtopam "nbody-00$frame.png" >"$frame.ppm"; done
pamcat -leftright 0.ppm 2.ppm 5.ppm | save nbody

# The README's strip.
for name in nbody-005 spheres fractal; do pngtopam "$name.png" | pamscale -height 240 >"$name.ppm"; done
pamcat -leftright nbody-005.ppm spheres.ppm fractal.ppm | save examples

mkdir -p "$pictures"
mv ./*.jpg "$pictures"
