#!/usr/bin/env bash
# usage: pack.sh BUILD_FOLDER FILE
# Archives a finished build for a machine that has only the C and C++ runtime libraries.
set -euo pipefail

build=$1
archive=$2
scripts=$(dirname "$0")
limit_bytes=45000000

stage=$(mktemp --directory)
trap 'rm -rf "$stage"' EXIT
pack=$stage/cubist
mkdir -p "$pack/bin" "$pack/lib"

# cubist-opt and test-compiler each hold another copy of MLIR, and need no device. The collectives
# need the machine's own MPI.
find "$build/bin" -type f ! -name cubist-opt ! -name test-compiler ! -name '*collectives' \
  ! -name test-mpi_threads -exec cp --target-directory="$pack/bin" {} +
cp --archive "$build"/lib/libcubist{.so*,_test_*.so} "$build/lib/bench" "$pack/lib"
cp --recursive --dereference "$build/include" "$build/share" "$pack"
cp "$scripts/run_packed_tests.sh" "$pack/run-tests"
cp "$scripts/fuzz.sh" "$pack/fuzz"
find "$scripts/../examples" -mindepth 1 -maxdepth 1 -type d ! -name pytorch ! -name collectives \
  -printf '%f\n' >"$pack/share/examples.txt"
find "$pack/bin" "$pack/lib" -type f ! -name '*.fatbin' -exec strip {} +

ldd "$pack"/bin/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+|cubist.*)\.so/ { print $3 }' |
  sort --unique | xargs cp --dereference --target-directory="$pack/lib"

# These are opened at run time, so ldd does not show them.
dependencies=$(sed -n 's/^CUBIST_DEPENDENCIES:PATH=//p' "$build/CMakeCache.txt")
for library in "$dependencies/lib/libwgpu_native.so" /usr/lib/*/libvulkan.so.1; do
  if [[ -e $library ]]; then cp --dereference "$library" "$pack/lib"; fi
done

mkdir -p "$(dirname "$archive")"
tar --create --directory="$stage" cubist | xz -1 --threads=0 >"$archive"
bytes=$(stat --format=%s "$archive")
echo "$archive: $((bytes / 1000000)) MB"
if ((bytes >= limit_bytes)); then
  echo "pack: the archive must be under $((limit_bytes / 1000000)) MB" >&2
  exit 1
fi
