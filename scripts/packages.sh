# How the packages of dependencies.txt get here. Sourced by ./dev, which sets `root`.
# shellcheck shell=bash disable=SC2154

# CMake's CUBIST_DEPENDENCIES has the same default.
dependencies=${XDG_CACHE_HOME:-$HOME/.cache}/cubist/conda

# usage: listed SOURCE PURPOSE...
# Prints the packages, each followed by its sign if it has one.
listed() {
  awk -v source="$1" -v purposes=" ${*:2} " \
    '$1 == source && index(purposes, " " $2 " ") { print $3 ($4 ? " " $4 : "") }' \
    "$root/dependencies.txt" | LC_ALL=C sort
}

# Whether a program or a <header> is there, however it was installed.
is_present() {
  local llvm=${MLIR_DIR:-/usr/lib/llvm-22/lib/cmake/mlir}/../../..
  if [[ $1 == \<* ]]; then
    printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" |
      "$(type -P clang++-22 || echo c++)" -E -I"$llvm/include" -x c++ - &>/dev/null
  else
    PATH=$PATH:$llvm/bin type -P "$1" >/dev/null
  fi
}

# Fails, having said why, if the packages are not installed afterwards.
install_with_apt() {
  local as_root=()
  if (($(id -u) != 0)); then
    if ! sudo true 2>/dev/null; then
      echo "dev: packages cannot be installed without root. An administrator can run:" >&2
      echo "  apt-get install $*" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "dev: installing $*" >&2
  # A source that cannot be reached matters only if the installation then fails.
  "${as_root[@]}" apt-get update --quiet >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --no-install-recommends "$@" >&2
}

# usage: require_signs PURPOSE...
# Ends the script if something that is needed is missing, naming all of it.
require_signs() {
  local package sign missing=()
  while read -r package sign; do
    [[ -z $sign ]] || is_present "$sign" || missing+=("$sign" "$package")
  done < <(listed debian "$@")
  ((${#missing[@]} > 0)) || return 0
  {
    echo "dev: these are missing, and cannot be installed here:"
    printf "  %-26s Debian's %s\n" "${missing[@]}"
    echo "Install them, and set MLIR_DIR if MLIR 22 is not in /usr/lib/llvm-22."
    echo "Or use the binary package, which needs no LLVM and no root: see docs/install.md."
  } >&2
  exit 1
}

# usage: install_packages PURPOSE...
install_packages() {
  local package missing=()
  if type -P apt-get >/dev/null; then
    while read -r package _; do
      [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
        missing+=("$package")
    done < <(listed debian "$@")
    if ((${#missing[@]} == 0)) || install_with_apt "${missing[@]}"; then return; fi
  fi
  require_signs "$@"
}

# Conda leaves a package's licence in its cache. The binary packages need those of the code in them.
keep_conda_licenses() {
  local pin unpacked licenses=$dependencies/share/cubist/licenses
  for pin in $(listed conda build); do
    unpacked=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' \
      <"$(echo "$dependencies/conda-meta/${pin/=/-}"-*.json)")
    mkdir -p "$licenses"
    cp --recursive --no-target-directory "$unpacked/info/licenses" "$licenses/${pin%=*}"
  done
}

# usage: create_conda_prefix PREFIX WHO_NEEDS_IT PURPOSE...
create_conda_prefix() {
  local pins client
  mapfile -t pins < <(listed conda "${@:3}")
  if ! client=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "dev: $2 need packages from conda-forge:" \
      "install micromamba, mamba or conda, and run this again" >&2
    return 1
  fi
  echo "dev: installing ${pins[*]} into $1" >&2
  "$client" create --yes --quiet --prefix "$1" \
    --override-channels --channel conda-forge "${pins[@]}" >&2
}

# Fails, having said why, if the packages are not there afterwards.
install_conda_packages() {
  if listed conda build test | cmp --silent - "$dependencies/installed.txt"; then return; fi
  create_conda_prefix "$dependencies" "the vulkan and webgpu devices" build test || return 1
  # For LD_LIBRARY_PATH: the validation layer and the newer C++ runtime that it needs, and no more.
  mkdir -p "$dependencies/validation"
  ln --symbolic --force "$dependencies"/lib/{libVkLayer_khronos_validation.so,libstdc++.so.6,libgcc_s.so.1} \
    "$dependencies/validation"
  keep_conda_licenses
  listed conda build test >"$dependencies/installed.txt"
}

# usage: install_conda_tools PURPOSE PREFIX
install_conda_tools() {
  if listed conda "$1" | cmp --silent - "$2/installed.txt"; then return; fi
  create_conda_prefix "$2" "the tools of ./dev $1" "$1" && listed conda "$1" >"$2/installed.txt"
}

# Prints a folder for LD_LIBRARY_PATH: oneDNN, FFTW, Highway and the newer C++ runtime that they need.
install_benchmark_peers() {
  local prefix=${dependencies%/*}/peers
  install_conda_tools bench "$prefix" || return 1
  mkdir -p "$prefix/libraries"
  ln --symbolic --force "$prefix"/lib/{libdnnl.so.3,libfftw3f{,_threads}.so.3} \
    "$prefix"/lib/{libhwy{,_contrib}.so.1,libstdc++.so.6,libgcc_s.so.1} "$prefix/libraries"
  echo "$prefix/libraries"
}

# usage: install_python_tools PURPOSE VENV
install_python_tools() {
  local venv=$2 pins
  mapfile -t pins < <(listed pypi "$1")
  if listed pypi "$1" | cmp --silent - "$venv/installed.txt"; then return; fi
  python3 -m venv --clear "$venv" >&2 &&
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${pins[@]}" >&2 &&
    listed pypi "$1" >"$venv/installed.txt"
}

# usage: install_ptxas PURPOSE FOLDER, a folder beside the other dependencies.
install_ptxas() {
  local folder=${dependencies%/*}/$2
  install_python_tools "$1" "$folder" &&
    ln --symbolic --force "$folder"/lib/python3*/site-packages/nvidia/cuda_nvcc/bin/ptxas "$folder"
}

# usage: unpack_packages SOURCE PURPOSE FOLDER
# Unpacks Debian's packages that would clash with the system's own. It needs no root.
#   backport  each package alone, from the backports
#   arm64     the packages and all that they depend on, as a sysroot
unpack_packages() (
  local folder=${dependencies%/*}/$3 packages state mirror
  if listed "$1" "$2" | cmp --silent - "$folder/installed.txt"; then return; fi
  mapfile -t packages < <(listed "$1" "$2")
  echo "dev: unpacking ${packages[*]} into $folder" >&2
  state=$(mktemp --directory) || return
  trap 'rm -rf "$state"' EXIT
  mkdir -p "$state/lists/partial" "$state/archives/partial" && touch "$state/status" || return
  local apt=(apt-get --quiet=2 -oDir::State::Lists="$state/lists" -oDir::Cache="$state"
    -oDir::State::Status="$state/status" -oDebug::NoLocking=1 -oAPT::Sandbox::User="$(id -un)")
  local fetch=(install --download-only --no-install-recommends)
  if [[ $1 == backport ]]; then
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror" \
      bookworm-backports main >"$state/sources.list"
    apt+=(-oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=-)
    fetch=(download)
  else
    apt+=(-oAPT::Architecture="$1" -oAPT::Architectures="$1")
  fi
  # A source that cannot be reached matters only if the download then fails.
  "${apt[@]}" update >&2 || true
  cd "$state/archives" && "${apt[@]}" "${fetch[@]}" "${packages[@]}" >&2 || return
  rm -rf "$folder" && mkdir -p "$folder" || return
  for archive in *.deb; do dpkg-deb --extract "$archive" "$folder" || return; done
  # An absolute link would lead out into the system.
  find "$folder" -type l -lname '/*' -printf "$folder%l\0%p\0" |
    xargs -0 --no-run-if-empty -n 2 ln --symbolic --force --no-target-directory || return
  listed "$1" "$2" >"$folder/installed.txt"
)

# NVIDIA's assemblers and AMD's Vulkan compiler, for tests/hardware.
install_gpu_compilers() {
  install_ptxas test ptxas && install_ptxas old-ptx ptxas-old && unpack_packages backport test radv
}
