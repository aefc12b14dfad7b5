# shellcheck shell=bash disable=SC2154
# ./dev package and ./dev test-package. The .deb comes from build/; the tarball has a build of its own.

# The sysroot's version is the oldest glibc that the tarball runs on. The pinned libraries have the versions of Debian
# 12, with which the tests run.
need_portable_toolchain() {
  local packages=(gxx_linux-64=13 sysroot_linux-64=2.28 elfutils libunwind=1.6 fmt=9.1 cli11=2.3 nlohmann_json
    utfcpp=3.2 zstd-static lz4-c-static patchelf)
  need_environment portable "${packages[@]}" || fail "the tarball needs micromamba or conda, for ${packages[*]}"
  portable=$(realpath .deps/portable)
}

make_deb() {
  need_packages dpkg-dev=dpkg-shlibdeps file=file
  build cuvet_product
  cpack --config build/CPackConfig.cmake -B build/deb
  mv build/deb/*.deb build/packages
}

make_tarball() {
  need_portable_toolchain
  need_cuda_toolkit
  local folder=build/portable
  if ! grep -qsxF "CUVET_CUDA_ROOT:PATH=$cuda_root" $folder/CMakeCache.txt; then rm -rf $folder; fi
  cmake -S . -B $folder -G Ninja --log-level=WARNING -C cmake/Portable.cmake -DCUVET_CUDA_ROOT="$cuda_root"
  [[ $(cuda_version "$cuda_root") -ge 13000 && -d $(cached $folder CUVET_CUPTI_INCLUDE) ]] ||
    fail "the tarball needs CUDA 13 with CUPTI, which $cuda_root is not. Set CUDA_HOME, or CUVET_CUDA_VERSION=13.1"
  cmake --build $folder --parallel "$jobs" --target cuvet_product

  local name
  name=cuvet-$(cached $folder CMAKE_PROJECT_VERSION)-linux-x86_64
  rm -rf "${folder:?}/$name"
  cmake --install $folder --prefix "$folder/$name" >/dev/null
  python3 scripts/bundle.py --environment "$portable" "$folder/$name"
  tar -czf "build/packages/$name.tar.gz" -C $folder --sort=name --owner=0 --group=0 --numeric-owner \
    --mode=u+w,go-w,a+rX "$name"
}

# cached FOLDER VARIABLE prints a value of CMake's cache.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

package() {
  local kind kinds=("$@")
  (($#)) || kinds=(deb tarball)
  need_build_tools
  mkdir -p build/packages
  for kind in "${kinds[@]}"; do
    [[ $kind == deb || $kind == tarball ]] || fail "./dev package makes deb or tarball, not $kind"
    "make_$kind"
  done
  ls build/packages/*
}

test_package() {
  need_packages python3-pytest=module:pytest git=git
  rm -rf build/packages
  package
  build sample_jit_cache sample_wrong_device_tasks
  /usr/bin/python3 -m pytest tests/packages "$@"
}
