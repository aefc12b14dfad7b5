# shellcheck shell=bash disable=SC2154
# The builds with sanitizers, each in its own build-NAME/, and the commands of ./dev that use them.

need_sanitizers() {
  need_build_tools
  need_cuda_toolkit
  need_sanitizer_runtimes
  need_packages llvm-19=llvm-symbolizer-19 python3-zstandard=module:zstandard \
    python3-pytest=module:pytest python3-pytest-xdist=module:xdist
}

# instrumented_build NAME FLAGS [-DOPTION...] TARGET...
instrumented_build() {
  # Warnings are turned off, since the usual build reports them.
  local folder=build-$1 flags="$2 -w -gline-tables-only -fno-omit-frame-pointer" word targets=()
  local options=(-DCUVET_CUDA_ROOT="$cuda_root" -DCUVET_BUILD_SAMPLES=OFF -DCMAKE_BUILD_TYPE=Instrumented
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags")
  if have ccache; then options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  for word in "${@:3}"; do
    if [[ $word == -D* ]]; then options+=("$word"); else targets+=("$word"); fi
  done
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING "${options[@]}" >/dev/null
  cmake --build "$folder" --parallel "$jobs" --target "${targets[@]}"
}

# One build serves the tests and the fuzzers. Undefined symbols are allowed, because the simulated driver gets the
# sanitizers' runtime from the program that loads it.
address_build() {
  local compiles_faster=-fsanitize-address-outline-instrumentation
  instrumented_build address \
    "-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS $compiles_faster" \
    -DCUVET_LIBFUZZER=ON -DCMAKE_CXX_STANDARD_LIBRARIES=-Wl,-z,undefs "$@"
}

# test_tree NAME fills build-NAME/tree with links into build/. The caller replaces some of them with instrumented files,
# and runs the tests on that tree.
test_tree() {
  tree=$PWD/build-$1/tree
  rm -rf "$tree"
  mkdir -p "$tree"/{bin,lib,tests,reports}
  ln -s "$PWD"/build/samples "$tree"
  ln -s "$PWD"/build/lib/* "$tree/lib"
  ln -s "$PWD"/build/tests/* "$tree/tests"
}

# The sanitizers write their reports to files, which are checked here. An exit status would not do, since a test may
# expect its program to fail, or may kill it.
sanitized_pytest() {
  local status=0
  CUVET_TEST_BUILD=$tree CUVET_TEST_SANITIZED=1 /usr/bin/python3 -m pytest -q -n "$jobs" "$@" || status=$?
  if [[ -n $(ls "$tree/reports") ]]; then
    head -q -n 80 "$tree"/reports/* | head -n 400 >&2
    fail "the sanitizer's reports are in $tree/reports"
  fi
  return $status
}

sanitize_address() {
  address_build cuvet fuzzers unit_tests conformance_test simulator_test
  # Some tests crash on purpose, so SIGSEGV is left alone. Two things are skipped: a program that nvcc builds, and the
  # tests that unpack thousands of spoiled traces, which would take minutes.
  ASAN_OPTIONS=handle_segv=0 GTEST_FILTER='-*Spoiled*/packed' ctest --test-dir build-address --parallel "$jobs" \
    --output-on-failure --no-tests=error --exclude-regex simulator_runtime_message
  test_tree address
  cp build-address/bin/cuvet "$tree/bin"
  ln -sfn "$PWD/build-address/tests/fuzz" "$tree/tests/fuzz"
  (($#)) || set -- tests/fuzz tests/test_golden.py tests/test_damaged_traces.py tests/rules/test_scenarios.py \
    -k 'not all_memory and not bomb'
  ASAN_OPTIONS=log_path=$tree/reports/report:handle_abort=1 UBSAN_OPTIONS=print_stacktrace=1 sanitized_pytest "$@"
}

# Only libcuvet.so is instrumented. The test programs are not rebuilt, so the sanitizer's runtime is preloaded too.
sanitize_thread() {
  instrumented_build thread "-O1 -fsanitize=thread -shared-libsan" -DCMAKE_ASM_FLAGS=-DCUVET_THREAD_SANITIZER \
    cuvet_interposer
  test_tree thread
  cp --remove-destination build-thread/lib/libcuvet.so "$tree/lib"
  cp build/bin/cuvet "$tree/bin/launcher"
  cp tests/sanitizers/preloading_launcher.sh "$tree/bin/cuvet"
  (($#)) || set -- tests/test_process_hazards.py tests/test_long_jobs.py tests/test_interception.py \
    tests/test_recording_faults.py::test_a_fault_on_the_way_keeps_the_calls_before_it tests/test_python.py tests/timing
  local left_out options=log_path=$tree/reports/report:suppressions=$PWD/tests/sanitizers/thread.supp
  mapfile -t left_out < <(grep '^tests/' tests/sanitizers/not_under_thread.txt)
  # Some programs crash on purpose, and some leave threads behind.
  TSAN_OPTIONS=$options:handle_segv=0:report_thread_leaks=0:atexit_sleep_ms=0 \
    CUVET_TEST_PRELOAD=$(clang-19 -print-file-name=libclang_rt.tsan-x86_64.so):$tree/tests/sanitizers/libearly_dlsym.so \
    sanitized_pytest "${left_out[@]/#/--deselect=}" "$@"
}

# sanitize [address|thread [PYTEST_ARG...]]
sanitize() {
  [[ ${1:-address} =~ ^(address|thread)$ ]] || fail "sanitize takes address or thread, not $1"
  need_sanitizers
  build
  if [[ ${1:-thread} == thread ]]; then sanitize_thread "${@:2}"; fi
  if [[ ${1:-address} == address ]]; then sanitize_address "${@:2}"; fi
}

# fuzz [TARGET] [SECONDS] keeps each corpus, and whatever fails, in build-fuzz/TARGET/.
fuzz() {
  local all=(trace packed ptx fatbin suppressions) seconds=600 word target
  local targets=("${all[@]}")
  for word in "$@"; do
    if [[ $word =~ ^[1-9][0-9]*$ ]]; then
      seconds=$word
    elif [[ " ${all[*]} " == *" $word "* ]]; then
      targets=("$word")
    else
      fail "fuzz takes a number of seconds and one of ${all[*]}, not $word"
    fi
  done
  need_sanitizers
  build
  address_build "${targets[@]/%/_fuzzer}"
  for target in "${targets[@]}"; do
    local folder=build-fuzz/$target size=16384
    if [[ $target == trace || $target == packed ]]; then size=65536; fi
    [[ -d $folder/seeds ]] || PYTHONPATH=tests /usr/bin/python3 -B tests/fuzz/seeds.py "$target" "$folder/seeds"
    mkdir -p "$folder/corpus"
    "build-address/tests/fuzz/${target}_fuzzer" -max_total_time="$seconds" -max_len=$size -timeout=25 -rss_limit_mb=2048 \
      -entropic_scale_per_exec_time=1 -print_final_stats=1 -artifact_prefix="$folder/" "$folder"/{corpus,seeds} ||
      fail "$target found a bug. Fix it, and keep the input in tests/fuzz/found/$target/"
  done
}
