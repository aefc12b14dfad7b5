set(images ${CMAKE_CURRENT_BINARY_DIR}/images)
cuvet_nvcc(OUTPUT ${images}/optimised.ptx SOURCE kernels.cu FLAGS -ptx)
cuvet_nvcc(OUTPUT ${images}/debug.ptx SOURCE kernels.cu FLAGS -ptx -G)
cuvet_nvcc(OUTPUT ${images}/packed.fatbin SOURCE kernels.cu FLAGS -fatbin -Xfatbin -compress-all)
cuvet_nvcc(OUTPUT ${images}/lineinfo.cubin SOURCE kernels.cu FLAGS -cubin -lineinfo)

cuvet_unit_test(kernels
  SOURCES compiled_test.cpp footprint_test.cpp image_test.cpp relocation_test.cpp signature_test.cpp word_use_test.cpp
          ${images}/optimised.ptx ${images}/debug.ptx ${images}/packed.fatbin ${images}/lineinfo.cubin
  LIBRARIES cuvet_accesses system::zstd system::lz4)
target_compile_definitions(kernels_test PRIVATE CUVET_KERNEL_IMAGES="${images}")

cuvet_nvcc(OUTPUT ${images}/grids.ptx SOURCE grids.cu FLAGS -ptx)
set(grids ${images}/grids.ptx)
execute_process(COMMAND ${CUVET_NVCC} --list-gpu-code OUTPUT_VARIABLE known_architectures)
foreach(architecture 75 80 90 100 120)
  if(known_architectures MATCHES "sm_${architecture}")
    cuvet_nvcc(OUTPUT ${images}/grids_${architecture}.cubin SOURCE grids.cu ARCHITECTURE ${architecture} FLAGS -cubin)
    set(unlinked ${images}/unlinked_${architecture}.cubin)
    cuvet_nvcc(OUTPUT ${unlinked} SOURCE grids.cu ARCHITECTURE ${architecture} FLAGS -cubin -rdc=true)
    cuvet_nvcc(OUTPUT ${images}/grids_${architecture}_linked.cubin SOURCE ${unlinked} ARCHITECTURE ${architecture}
               FLAGS -cubin -dlink -Xnvlink=--suppress-stack-size-warning)
    list(APPEND grids ${images}/grids_${architecture}.cubin ${images}/grids_${architecture}_linked.cubin)
  endif()
endforeach()

add_executable(kernel_footprints footprints.cpp ${grids})
target_link_libraries(kernel_footprints PRIVATE cuvet_symbols cuvet_decode cuvet_toolchain fmt::fmt)
target_compile_options(kernel_footprints PRIVATE -O0)
set_target_properties(kernel_footprints PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
