# The libraries of the analyzer and the command line.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

function(cuvet_find_library name header)
  find_path(CUVET_${name}_INCLUDE ${header} REQUIRED)
  find_library(CUVET_${name}_LIBRARY ${name} REQUIRED)
  add_library(system::${name} INTERFACE IMPORTED)
  target_include_directories(system::${name} INTERFACE ${CUVET_${name}_INCLUDE})
  target_link_libraries(system::${name} INTERFACE ${CUVET_${name}_LIBRARY})
endfunction()

cuvet_find_library(dw elfutils/libdw.h)
cuvet_find_library(elf gelf.h)
cuvet_find_library(zstd zstd.h)
cuvet_find_library(lz4 lz4.h)

# It has only headers. Its own CMake package is not used, because the name of its target differs between versions.
find_path(CUVET_utfcpp_INCLUDE utf8/checked.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(system::utfcpp INTERFACE IMPORTED)
target_include_directories(system::utfcpp INTERFACE ${CUVET_utfcpp_INCLUDE})
