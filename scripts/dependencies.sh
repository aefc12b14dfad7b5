# shellcheck shell=bash
# What ./dev needs, and how it gets it: system packages through apt, the rest from conda-forge into .deps/.

say() { echo "dev: $*" >&2; }
fail() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }

# is_present EVIDENCE checks that something is installed. EVIDENCE is a program, <HEADER> or, for Python, module:NAME.
is_present() {
  case $1 in
    \<*\>) printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | "${CXX:-g++}" -E -x c++ - &>/dev/null ;;
    module:*) /usr/bin/python3 -c "import ${1#module:}" &>/dev/null ;;
    *) have "$1" ;;
  esac
}

# need_packages PACKAGE=EVIDENCE... installs the Debian packages whose evidence is absent. Looking for the files
# rather than asking dpkg accepts other distributions and libraries installed by hand.
need_packages() {
  local entry missing=() absent=() as_root=()
  for entry in "$@"; do
    is_present "${entry#*=}" || missing+=("${entry%%=*}") absent+=("${entry#*=}")
  done
  ((${#missing[@]})) || return 0
  have apt-get || fail "not found: ${absent[*]}. Install your system's equivalents of Debian's ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update || say "some package lists could not be refreshed"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null || fail "could not install ${missing[*]}"
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# from_conda_forge create|install PREFIX PACKAGE... keeps the tool's long output in .deps/conda.log.
from_conda_forge() {
  mkdir -p .deps
  "$(conda_tool)" "$1" --yes --prefix "$2" --override-channels --channel conda-forge "${@:3}" &>.deps/conda.log
}

# need_environment NAME PACKAGE... makes .deps/NAME hold the packages. It returns 1 when there is no conda tool.
need_environment() {
  local prefix packages=("${@:2}")
  prefix=$(realpath -m ".deps/$1")
  # The receipt lists the packages and is written last, so we install again after an interruption or a changed list.
  local receipt=$prefix/.dev-packages
  [[ -f $receipt && $(<"$receipt") == "${packages[*]}" ]] && return
  conda_tool >/dev/null || return 1
  say "installing ${packages[*]} into .deps/$1"
  rm -rf "$prefix"
  if ! from_conda_forge create "$prefix" "${packages[@]}"; then
    tail -n 30 .deps/conda.log >&2
    fail "could not install ${packages[*]} from conda-forge"
  fi
  echo "${packages[*]}" >"$receipt"
}

need_build_tools() {
  need_packages g++="${CXX:-g++}" cmake=cmake ninja-build=ninja python3=python3 \
    'libunwind-dev=<libunwind.h>' 'libdw-dev=<elfutils/libdw.h>' 'libfmt-dev=<fmt/format.h>' \
    'libcli11-dev=<CLI/CLI.hpp>' 'libzstd-dev=<zstd.h>' 'liblz4-dev=<lz4.h>' \
    'libutfcpp-dev=<utf8cpp/utf8.h>' 'nlohmann-json3-dev=<nlohmann/json.hpp>' \
    'libgtest-dev=<gtest/gtest.h>' 'libgmock-dev=<gmock/gmock.h>'
}

# need_conda_cuda VERSION sets cuda_root to conda-forge's toolkit. It returns 1 when there is no conda tool.
need_conda_cuda() {
  # cuda-nvcc-impl is nvcc without the host compiler that cuda-nvcc would bring.
  need_environment "cuda$1" "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-driver-dev cuda-nvrtc-dev \
    cuda-profiler-api libnvjitlink-dev || return 1
  cuda_root=$(realpath ".deps/cuda$1")
  # NVTX and CUPTI are optional for the build, and some versions of them cannot be had. They are tried only once.
  [[ -f $cuda_root/.dev-tried-extras ]] && return
  local extra
  for extra in cuda-nvtx-dev cuda-cupti-dev; do
    from_conda_forge install "$cuda_root" "cuda-version=$1" "$extra" ||
      say "$extra $1 could not be installed: building without it"
  done
  touch "$cuda_root/.dev-tried-extras"
}

# cuda_version ROOT prints the CUDA_VERSION of a toolkit's headers, or 0.
cuda_version() {
  grep -shm1 '^#define CUDA_VERSION ' "$1"/{,targets/x86_64-linux/}include/cuda.h | awk '{ n = $3 } END { print n + 0 }'
}

# Sets cuda_root to a toolkit. Finding nvcc is not enough: it may be a wrapper script, or have come without the headers.
need_cuda_toolkit() {
  if [[ -n ${CUVET_CUDA_VERSION:-} ]]; then
    need_conda_cuda "$CUVET_CUDA_VERSION" || fail "CUVET_CUDA_VERSION needs micromamba or conda"
    return
  fi
  local nvcc
  nvcc=$(realpath -q "$(command -v nvcc)") || nvcc=
  for cuda_root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
    [[ -n $cuda_root && -x $cuda_root/bin/nvcc && $(cuda_version "$cuda_root") -ge 12040 ]] || continue
    [[ -f $cuda_root/include/nvrtc.h || -f $cuda_root/targets/x86_64-linux/include/nvrtc.h ]] && return
  done
  need_conda_cuda 13.0 ||
    fail "no CUDA Toolkit found. Either install NVIDIA's (12.4 or later; no driver or GPU is needed) and set CUDA_HOME," \
      "or install micromamba or conda and run this again, which gets one from conda-forge"
}

# The checkers and the browser driver of ui/web, as package-lock.json pins them. Building needs none of this.
need_web_tools() {
  need_packages nodejs=node npm=npm
  cmp -s package-lock.json node_modules/.dev-lock && return
  say "installing the packages of package.json into node_modules"
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null || fail "could not install them"
  cp package-lock.json node_modules/.dev-lock
}

# Microsoft's SARIF validator, and Jenkins' JUnit schema, which comes with mocha-junit-reporter.
need_validators() {
  need_packages nodejs=node npm=npm libxml2-utils=xmllint mandoc=mandoc \
    python3-jsonschema=module:jsonschema python3-junitparser=module:junitparser
  local prefix=.deps/validators packages=(@microsoft/sarif-multitool-linux@5.7.0 mocha-junit-reporter@2.2.1)
  [[ -f $prefix/.dev-packages && $(<"$prefix/.dev-packages") == "${packages[*]}" ]] && return
  say "installing ${packages[*]} into $prefix"
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --ignore-scripts --legacy-peer-deps --no-save --no-audit --no-fund --loglevel=error \
    "${packages[@]}" >/dev/null || fail "could not install them"
  chmod +x "$prefix/node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool"
  echo "${packages[*]}" >"$prefix/.dev-packages"
}

# The tests of machine code need nvdisasm, which not every toolkit has.
need_disassembler() {
  need_environment nvdisasm cuda-version=13.0 cuda-nvdisasm || have nvdisasm ||
    fail "no nvdisasm found. Put the CUDA Toolkit's on PATH, or install micromamba or conda and run this again"
}

need_sanitizer_runtimes() {
  need_packages clang-19=clang++-19
  local runtime
  runtime=$(clang-19 -print-file-name=libclang_rt.msan-x86_64.a)
  [[ -f $runtime ]] || need_packages "libclang-rt-19-dev=$runtime"
}

need_test_tools() {
  need_sanitizer_runtimes
  need_disassembler
  need_validators
  need_packages chromium=chromium firefox-esr=firefox-esr
  need_web_tools
  need_packages python3-pytest=module:pytest python3-pytest-xdist=module:xdist openmpi-bin=mpirun \
    python3-zstandard=module:zstandard
  local version
  for version in 3.10 3.11 3.12 3.13 3.14; do
    need_environment "python$version" "python=$version" ||
      say "no micromamba or conda to install Python $version: its tests will be skipped"
  done
}

# Sets ruff and mypy to the programs to run.
# shellcheck disable=SC2034
need_lint_tools() {
  ruff=ruff mypy=mypy
  need_packages clang-format-19=clang-format-19 clang-tidy-19=clang-tidy-19 git=git python3-pytest=module:pytest
  # Pinned, because a newer linter finds new things in unchanged code.
  if need_environment tools ruff=0.16 mypy=2.3; then
    ruff=.deps/tools/bin/ruff mypy=.deps/tools/bin/mypy
  elif ! have ruff || ! have mypy; then
    fail "install ruff 0.16 and mypy 2.3, or install micromamba or conda and run this again"
  fi
}
