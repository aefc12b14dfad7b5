# Each sample is built to build/samples/<file stem>. The target `samples` builds them all.
add_custom_target(samples ALL)

# With more optimization the compiler merges similar calls, and findings lose their exact lines.
add_compile_options(-g -O1)

set(kernels_ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
cuvet_nvcc(OUTPUT ${kernels_ptx} SOURCE kernels.cu FLAGS -ptx DEPENDS kernels.h)

add_library(sample_support STATIC support.cpp ${kernels_ptx})
set_source_files_properties(support.cpp PROPERTIES OBJECT_DEPENDS ${kernels_ptx})
target_compile_definitions(sample_support PRIVATE KERNELS_PTX_FILE="${kernels_ptx}")
target_link_libraries(sample_support PUBLIC cuda::driver Threads::Threads)

file(GLOB driver_samples CONFIGURE_DEPENDS *.cpp)
list(FILTER driver_samples EXCLUDE REGEX "/support\\.cpp$")
foreach(source ${driver_samples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(sample_${name} ${source})
  set_target_properties(sample_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(sample_${name} PRIVATE sample_support)
  add_dependencies(samples sample_${name})
endforeach()
target_link_libraries(sample_jit_cache PRIVATE cuda::nvrtc)
target_link_libraries(sample_repeated_compile PRIVATE cuda::nvrtc)
target_link_libraries(sample_shared_memory_race PRIVATE cuda::nvrtc)
# These two run with no driver at all.
set_property(TARGET sample_compile_failed PROPERTY LINK_LIBRARIES cuda::nvrtc)
set_property(TARGET sample_compile_failed_headers PROPERTY LINK_LIBRARIES "")
target_compile_definitions(sample_compile_failed_headers PRIVATE NVCC="${CUVET_NVCC}"
  HOST_COMPILER="${CMAKE_CXX_COMPILER}" HEADER="${CMAKE_CURRENT_SOURCE_DIR}/compile_failed_headers.cuh")

# runtime_sample(name [nvcc flags ...]) builds name.cu against the CUDA runtime.
function(runtime_sample name)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name})
  cuvet_nvcc(OUTPUT ${program} SOURCE ${name}.cu FLAGS -g -O1 ${ARGN} DEPENDS runtime_support.h)
  add_custom_target(sample_${name} DEPENDS ${program})
  add_dependencies(samples sample_${name})
endfunction()

runtime_sample(stale_error -cudart static)
runtime_sample(use_after_teardown_runtime -cudart static)
# cuBLAS is not among the parts of the toolkit that cuvet itself needs.
if(EXISTS ${CUVET_CUDA_INCLUDE}/cublas_v2.h)
  runtime_sample(stream_race_cublas -lcublas -Xlinker "-rpath=\"${CUVET_CUDA_LIB_DIR}\"")
endif()
# nvcc hands linker options to a shell as they are, so a path with spaces needs quotes of its own.
runtime_sample(use_after_teardown_static -cudart shared -Xlinker "-rpath=\"${CUVET_CUDA_LIB_DIR}\"")
