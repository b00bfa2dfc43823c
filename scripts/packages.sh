# What Cubist needs from Debian 12, conda-forge and PyPI, and how it gets there. Sourced by ./dev.
# shellcheck shell=bash disable=SC2034

build_packages=(
  ccache clang-22 cmake g++ git lld-22 ninja-build python3 xz-utils
  libmlir-22-dev llvm-22-dev mlir-22-tools libtbb-dev libzstd-dev zlib1g-dev # the library
  libdlpack-dev libsqlite3-dev # interop, the disk cache
  libcli11-dev libexif-dev libjpeg-dev libpng-dev nlohmann-json3-dev         # examples, benchmarks
  opencl-c-headers                                                           # benchmarks
  libclang-rt-22-dev libgmock-dev libgtest-dev libmpfr-dev llvm-22-tools     # tests
  libvulkan1 mesa-vulkan-drivers                                             # Vulkan in software
)
test_packages=(chromium)
bench_packages=(libopenblas0-pthread pocl-opencl-icd) # peers, which are opened at run time
lint_packages=(clang-format-22 clang-tidy-22 clang-tools-22 python3-venv shellcheck)

install_packages() {
  # Elsewhere than on Debian and its kin, CMake names what is missing.
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  # A source that cannot be reached matters only if the installation then fails.
  "${as_root[@]}" apt-get update --quiet >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --no-install-recommends "${missing[@]}" >&2
}

# CMake's CUBIST_DEPENDENCIES has the same default.
dependencies=${XDG_CACHE_HOME:-$HOME/.cache}/cubist/conda

# Fails, having said why, if the packages are not there afterwards.
install_conda_packages() {
  local pins=$1 client
  if cmp --silent "$pins" "$dependencies/installed.txt"; then return; fi
  if ! client=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "dev: the vulkan and webgpu devices need packages from conda-forge:" \
      "install micromamba, mamba or conda, and run this again" >&2
    return 1
  fi
  echo "dev: installing $pins into $dependencies" >&2
  "$client" create --yes --quiet --prefix "$dependencies" \
    --override-channels --channel conda-forge --file "$pins" >&2 || return 1
  # For LD_LIBRARY_PATH: the validation layer and the newer C++ runtime that it needs, and no more.
  mkdir -p "$dependencies/validation"
  ln --symbolic --force "$dependencies"/lib/{libVkLayer_khronos_validation.so,libstdc++.so.6,libgcc_s.so.1} \
    "$dependencies/validation"
  cp "$pins" "$dependencies/installed.txt"
}

install_python_tools() {
  local venv=$1 requirements=$2
  if cmp --silent "$requirements" "$venv/installed.txt"; then return; fi
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
  cp "$requirements" "$venv/installed.txt"
}
