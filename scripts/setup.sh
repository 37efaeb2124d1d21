# The set-up steps that the scripts share. Each step skips what is there already.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
  printf '\n== %s\n' "$*" >&2
}

# beside_ctest PRESET COMMAND...: runs the C++ tests meanwhile, since Python keeps only one core
# busy. It fails if either does.
beside_ctest() {
  local log job status=0
  log=$(mktemp)
  ctest --preset "$1" --parallel "$(nproc)" >"$log" 2>&1 &
  job=$!
  trap 'kill $job; exit 130' INT
  "${@:2}" || status=$?
  wait "$job" || status=$?
  trap - INT
  cat "$log"
  rm "$log"
  return "$status"
}

# install_debian_packages PACKAGE...
install_debian_packages() {
  if ! command -v apt-get >/dev/null; then
    step "This system has no apt; it needs its own equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  step "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

enter_environment() {
  # shellcheck source=/dev/null
  source .venv/bin/activate
}

# install_python_packages GROUP: installs scripts/requirements/GROUP.txt into .venv, and enters it.
install_python_packages() {
  install_debian_packages ca-certificates python3-venv
  [[ -x .venv/bin/pip ]] || "${PYTHON:-/usr/bin/python3}" -m venv .venv
  enter_environment
  step "Checking the Python packages in .venv"
  pip install --quiet --disable-pip-version-check --requirement "scripts/requirements/$1.txt"
}

# The provider for ONNX Runtime is built with the oldest headers that have all that it needs.
install_onnxruntime_headers() {
  [[ ! -d build/onnxruntime/include ]] || return 0
  if ! command -v micromamba >/dev/null; then
    step "Without micromamba, the provider for ONNX Runtime needs headers that are installed already"
    return
  fi
  step "Installing ONNX Runtime's headers in build/onnxruntime"
  micromamba create --quiet --yes --prefix "$PWD/build/onnxruntime" -c conda-forge --no-deps \
    'onnxruntime-cpp=1.24.2=*cpu'
}

# install_treadle PRESET: builds in build/PRESET, and installs the package and the tool into .venv.
# pip drives that one build, so the library is compiled once, and again only where it has changed.
install_treadle() {
  install_build_packages
  step "Building treadle in build/$1; the first time takes some minutes"
  SKBUILD_BUILD_DIR="build/$1" SKBUILD_CMAKE_ARGS="--preset=$1" \
    pip install --verbose --disable-pip-version-check --no-build-isolation --no-deps . >&2
}

header_packages=(libabsl-dev libcli11-dev libflatbuffers-dev libfmt-dev libfp16-dev libhwy-dev
  libprotozero-dev libstb-dev libxxhash-dev nlohmann-json3-dev opencl-c-headers)
# For the files that the tool reads.
tool_packages=(libarchive-dev libavif-dev libbz2-dev libexif-dev libgif-dev libjpeg-dev
  liblzma-dev libmagic-dev libpng-dev libsndfile1-dev libsoxr-dev libtiff-dev libwebp-dev
  libzstd-dev nettle-dev zlib1g-dev)

install_build_packages() {
  install_debian_packages g++ cmake ninja-build python3-dev "${header_packages[@]}" \
    "${tool_packages[@]}"
  install_onnxruntime_headers
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
  fi
}

# install_conda_python PROCESSOR VERSION: into build/wheels/PROCESSOR/pythonVERSION.
install_conda_python() {
  local prefix=$PWD/build/wheels/$1/python$2
  [[ ! -d $prefix ]] || return 0
  step "Installing Python $2 for $1"
  micromamba create --quiet --yes --prefix "$prefix" --platform "linux-${1#x86_}" -c conda-forge \
    "python=$2" pip
}
