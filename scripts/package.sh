# shellcheck shell=bash disable=SC2154
# ./dev package and ./dev test-package. The .deb comes from build/; the tarball has a build of its own, which
# the wheel reuses.

# The sysroot's version is the oldest glibc that the tarball runs on. The pinned libraries have the versions of Debian
# 12, with which the tests run.
need_portable_toolchain() {
  local packages=(gxx_linux-64=13 sysroot_linux-64=2.28 elfutils libunwind=1.6 fmt=9.1 cli11=2.3 nlohmann_json
    utfcpp=3.2 zstd-static lz4-c-static patchelf)
  need_environment portable "${packages[@]}" || fail "the tarball needs micromamba or conda, for ${packages[*]}"
  portable=$(realpath .deps/portable)
}

# Python is the oldest that the wheel supports, so that the tests use that one too.
need_wheel_tools() {
  local packages=(python=3.9 pip wheel scikit-build-core pytest)
  need_environment wheel "${packages[@]}" || fail "the wheel needs micromamba or conda, for ${packages[*]}"
}

make_deb() {
  need_packages dpkg-dev=dpkg-shlibdeps file=file
  build cuvet_product
  cpack --config build/CPackConfig.cmake -B build/deb
  mv build/deb/*.deb build/packages
}

# Sets tree to an installed cuvet that needs nothing but glibc.
need_portable_tree() {
  [[ -z ${tree:-} ]] || return 0
  need_portable_toolchain
  need_cuda_toolkit
  local folder=build/portable
  if ! grep -qsxF "CUVET_CUDA_ROOT:PATH=$cuda_root" $folder/CMakeCache.txt; then rm -rf $folder; fi
  cmake -S . -B $folder -G Ninja --log-level=WARNING -C cmake/Portable.cmake -DCUVET_CUDA_ROOT="$cuda_root"
  [[ $(cuda_version "$cuda_root") -ge 13000 && -d $(cached $folder CUVET_CUPTI_INCLUDE) ]] ||
    fail "the tarball needs CUDA 13 with CUPTI, which $cuda_root is not. Set CUDA_HOME, or CUVET_CUDA_VERSION=13.1"
  cmake --build $folder --parallel "$jobs" --target cuvet_product

  tree=$folder/cuvet-$(cached $folder CMAKE_PROJECT_VERSION)-linux-x86_64
  rm -rf "$tree"
  cmake --install $folder --prefix "$tree" >/dev/null
  python3 scripts/bundle.py --environment "$portable" "$tree"
  chmod -R u+w,go-w,a+rX "$tree"
}

make_tarball() {
  need_portable_tree
  tar -czf "build/packages/${tree##*/}.tar.gz" -C "${tree%/*}" --sort=name --owner=0 --group=0 --numeric-owner \
    "${tree##*/}"
}

# The build back end is given the finished tree as part of the Python package, so it compiles nothing.
make_wheel() {
  need_portable_tree
  need_wheel_tools
  local source=build/wheel python=.deps/wheel/bin/python
  rm -rf $source build/packages/*.whl
  mkdir $source
  cp -r pyproject.toml README.md CMakeLists.txt python $source
  cp -rL "$tree"/. $source/python/cuvet
  chmod -R u+w,go-w,a+rX $source
  $python -m pip wheel --quiet --no-index --no-build-isolation --no-deps --wheel-dir build/packages \
    -Cwheel.cmake=false -Cwheel.platlib=true -Cwheel.exclude=__pycache__ ./$source
  $python -m wheel tags --remove --platform-tag manylinux_2_28_x86_64 build/packages/*.whl >/dev/null
}

# cached FOLDER VARIABLE prints a value of CMake's cache.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

package() {
  local kind kinds=("$@")
  (($#)) || kinds=(deb tarball wheel)
  need_build_tools
  mkdir -p build/packages
  for kind in "${kinds[@]}"; do
    [[ $kind =~ ^(deb|tarball|wheel)$ ]] || fail "./dev package makes deb, tarball or wheel, not $kind"
    "make_$kind"
  done
  ls build/packages/*
}

test_package() {
  need_packages python3-pytest=module:pytest git=git
  rm -rf build/packages
  package
  build sample_jit_cache sample_wrong_device_tasks
  need_conda_cuda 12.4 || fail "the build from a clone needs micromamba or conda, for CUDA 12.4"
  /usr/bin/python3 -m pytest tests/packages "$@"
}
