# shellcheck shell=bash disable=SC2154
# ./dev test-gpu. A machine with a GPU often has no network and no -dev packages, so with CUVET_TEST_PREFIX this builds
# only the programs that the tests run. It uses the python3 of PATH, since that is the one with the frameworks.

build_for_gpu_tests() {
  if [[ -n ${CUVET_TEST_PREFIX:-} ]]; then
    [[ -x $CUVET_TEST_PREFIX/bin/cuvet ]] || fail "CUVET_TEST_PREFIX is $CUVET_TEST_PREFIX, which has no bin/cuvet"
  fi
  [[ -z ${CUVET_TEST_BUILD:-} ]] || return 0
  if [[ -z ${CUVET_TEST_PREFIX:-} ]]; then
    build
    return
  fi
  need_packages g++="${CXX:-g++}" cmake=cmake ninja-build=ninja
  need_cuda_toolkit
  export CUVET_TEST_BUILD=$PWD/build-gpu
  cmake -S . -B build-gpu -G Ninja --log-level=WARNING -DCUVET_CUDA_ROOT="$cuda_root" -DCUVET_GPU_TEST_PROGRAMS_ONLY=ON
  cmake --build build-gpu --parallel "$jobs"
}

# test_gpu [--record] [PYTEST_ARG...]
test_gpu() {
  local word records=false options=() files status=0
  for word in "$@"; do
    if [[ $word == --record ]]; then records=true; else options+=("$word"); fi
  done
  nvidia-smi -L 2>/dev/null || fail "test-gpu needs an NVIDIA GPU, and \`nvidia-smi -L\` finds none"
  python3 -c 'import pytest, xdist' 2>/dev/null ||
    fail "$(command -v python3 || echo python3) lacks pytest or pytest-xdist. Install them beside the frameworks"
  build_for_gpu_tests

  # The other test files are not even loaded, since some import packages that only `./dev test` installs.
  mapfile -t files < <(grep -rl --include='test_*.py' needs_gpu tests | sort)
  # Such a machine may have many plugins for pytest, and each one slows down or clutters every worker.
  local pytest=(env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -p xdist.plugin --no-skips -n "$jobs")
  "${pytest[@]}" -m needs_gpu "${options[@]}" "${files[@]}" || status=$?
  if $records; then
    python3 -B tests/record_traces.py --jobs "$jobs"
    "${pytest[@]}" tests/test_recorded_frameworks.py || status=$?
  fi
  return $status
}
