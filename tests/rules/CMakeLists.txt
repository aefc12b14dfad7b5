add_library(stand_in_driver MODULE stand_in.c)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in)

# Stand-ins for frameworks' allocators. The recorder knows the real ones by the names of their files.
function(stand_in_allocator name source folder)
  add_library(stand_in_${name} SHARED allocators/${source})
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(stand_in_${name} PRIVATE -g0)
  target_link_libraries(stand_in_${name} PRIVATE ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in/${folder})
endfunction()
stand_in_allocator(libc10 c10.c torch/lib)
stand_in_allocator(libc10_cuda c10_cuda.c torch/lib stand_in_libc10 cuda::driver)
stand_in_allocator(_C module.c torch)
stand_in_allocator(memory_hook module.c cupy/cuda)
# Older toolkits lack the header.
find_path(CUVET_NVTX_MEMORY_INCLUDE nvtx3/nvToolsExtMem.h HINTS ${CUVET_CUDA_INCLUDE})
if(CUVET_NVTX_MEMORY_INCLUDE)
  stand_in_allocator(markers markers.c site-packages ${CMAKE_DL_LIBS})
  target_include_directories(stand_in_markers SYSTEM PRIVATE ${CUVET_NVTX_MEMORY_INCLUDE})
endif()

add_library(stand_in_cudnn MODULE compiles_like_cudnn.c)
target_link_libraries(stand_in_cudnn PRIVATE cuda::nvrtc)
set_target_properties(stand_in_cudnn PROPERTIES OUTPUT_NAME cudnn_graph SUFFIX .so.9 C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in/nvidia)
target_compile_options(stand_in_cudnn PRIVATE -g0)
