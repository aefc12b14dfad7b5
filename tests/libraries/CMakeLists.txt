# Stand-ins for NVIDIA's libraries, which launch a kernel on the simulated driver, and programs that link them.
add_custom_target(library_programs ALL)
add_compile_options(-g -O0)
add_compile_definitions(_GNU_SOURCE)
link_libraries(cuda::headers ${CMAKE_DL_LIBS})
# The run path must win over LD_LIBRARY_PATH, where a real library could hide a stand-in.
add_link_options(-Wl,--disable-new-dtags)

# stand_in(name major [libraries and link flags ...]) builds lib<name>.so.<major> from stand_ins/<name>.c.
function(stand_in name major)
  add_library(stand_in_${name}${major} SHARED stand_ins/${name}.c)
  set_target_properties(stand_in_${name}${major} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${major})
  target_compile_definitions(stand_in_${name}${major} PRIVATE MAJOR=${major})
  target_link_libraries(stand_in_${name}${major} PRIVATE cuda::driver ${ARGN})
  add_dependencies(library_programs stand_in_${name}${major})
endfunction()

# As with the real ones, all but NCCL use their file's name as the version of their symbols.
foreach(major 12 13 99)
  stand_in(cublas ${major} -Wl,--default-symver)
  add_library(blas_plugin${major} MODULE uses_blas.c)
  target_link_libraries(blas_plugin${major} PRIVATE stand_in_cublas${major} cuda::driver)
  add_dependencies(library_programs blas_plugin${major})
endforeach()
stand_in(cublasLt 13 -Wl,--default-symver)
stand_in(cudnn 9 -Wl,--default-symver)
stand_in(cufft 12 -Wl,--default-symver)
stand_in(cusolver 12 -Wl,--default-symver stand_in_cublas13)
stand_in(nccl 2)

# blas_program(name [compile and link flags ...]) binds its imports in one of the ways that a linker offers.
function(blas_program name)
  add_executable(blas_${name} uses_blas.c)
  set(compile_flags ${ARGN})
  list(FILTER compile_flags INCLUDE REGEX "^-f")
  target_compile_options(blas_${name} PRIVATE ${compile_flags})
  target_link_libraries(blas_${name} PRIVATE stand_in_cublas13 cuda::driver ${ARGN})
  add_dependencies(library_programs blas_${name})
endfunction()

blas_program(lazy -Wl,-z,lazy)
blas_program(now -Wl,-z,now,-z,relro)
blas_program(no_plt -fno-plt)
blas_program(no_pie -fno-pie -no-pie)

add_executable(probes_libraries probes_libraries.c)
add_library(blas_shim MODULE blas_shim.c)
add_dependencies(library_programs probes_libraries blas_shim)
