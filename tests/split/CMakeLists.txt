# Stand-ins for test_split_gpu.py, in build/tests/split: one library under the names of the shared runtime, of NVML, and
# of a plug-in that has the runtime linked in.
foreach(name cudart nvidia-ml plugin)
  add_library(split_${name} SHARED stand_in.c)
  set_target_properties(split_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(split_${name} PRIVATE cuda::driver -Wl,-Bsymbolic-functions)
  target_compile_options(split_${name} PRIVATE -O0)
endforeach()
target_compile_definitions(split_nvidia-ml PRIVATE NVML)
target_compile_definitions(split_plugin PRIVATE PLUGIN)
