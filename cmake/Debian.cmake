# The .deb, which `./dev package` makes with CPack. It uses the system's libraries.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "cuvet <nobody@example.invalid>" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
  "cuvet records a program's CUDA driver and NVRTC calls, and names the line
of each use after free, leak, stream race or use of the wrong device.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The recorder opens libunwind with dlopen, so dpkg-shlibdeps cannot find this dependency.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
