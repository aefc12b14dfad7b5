# A CUPTI tool that counts driver calls. The benchmarks time it beside cuvet, and a GPU test checks traces against it.
if(CUVET_CUPTI_INCLUDE AND CUVET_CUPTI)
  add_library(bench_cupti_counter MODULE ${PROJECT_SOURCE_DIR}/bench/cupti_counter.cpp)
  target_include_directories(bench_cupti_counter SYSTEM PRIVATE ${CUVET_CUPTI_INCLUDE})
  target_link_libraries(bench_cupti_counter PRIVATE cuda::headers ${CUVET_CUPTI})
  set_target_properties(bench_cupti_counter PROPERTIES
    OUTPUT_NAME cupti_counter LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
