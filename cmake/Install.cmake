# What `cmake --install` puts in place. The folders are fixed, not those of GNUInstallDirs: the program looks for its
# libraries in ../lib, so that the tree works wherever it is moved.
include(CMakePackageConfigHelpers)

# cuvet writes its man page and bash completion from its own options, so that they cannot go stale.
set(man_page ${PROJECT_BINARY_DIR}/share/man/man1/cuvet.1)
set(completion ${PROJECT_BINARY_DIR}/share/bash-completion/completions/cuvet)
function(cuvet_print_to file option)
  get_filename_component(folder ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${file} COMMAND cuvet ${option} > ${file} DEPENDS cuvet VERBATIM)
endfunction()
cuvet_print_to(${man_page} --man-page)
cuvet_print_to(${completion} --bash-completion)
add_custom_target(cuvet_manual ALL DEPENDS ${man_page} ${completion})

# This target builds everything that is installed, and no samples or tests.
add_custom_target(cuvet_product)
add_dependencies(cuvet_product cuvet_manual cuvet_interposer cuvet_watch cuvet_simulator cuvet_split)
if(TARGET cuvet_cupti)
  add_dependencies(cuvet_product cuvet_cupti)
endif()

# The CMake package is also written into the build tree, so that find_package(cuvet) works before an install.
set(package ${CUVET_LIB_DIR}/cmake/cuvet)
configure_file(${CMAKE_CURRENT_LIST_DIR}/cuvetConfig.cmake ${package}/cuvetConfig.cmake COPYONLY)
write_basic_package_version_file(${package}/cuvetConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

set_target_properties(cuvet PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS cuvet cuvet_interposer RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(FILES ${CUVET_LIB_DIR}/cuvet/no-pools/sitecustomize.py DESTINATION lib/cuvet/no-pools)
install(FILES ${package}/cuvetConfig.cmake ${package}/cuvetConfigVersion.cmake DESTINATION lib/cmake/cuvet)
install(FILES ${man_page} DESTINATION share/man/man1)
install(FILES ${completion} DESTINATION share/bash-completion/completions)
install(DIRECTORY docs/ DESTINATION share/doc/cuvet)

include(${CMAKE_CURRENT_LIST_DIR}/Debian.cmake)
