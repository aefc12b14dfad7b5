add_custom_target(bench ALL)

add_executable(bench_calls calls.cpp)
target_link_libraries(bench_calls PRIVATE cuda::driver Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(bench_calls PROPERTIES OUTPUT_NAME calls)

add_library(bench_empty_driver SHARED empty_driver.cpp)
target_link_libraries(bench_empty_driver PRIVATE cuda::headers)
set_target_properties(bench_empty_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY empty)

add_executable(bench_count_calls count_calls.cpp)
target_link_libraries(bench_count_calls PRIVATE cuvet_trace)
set_target_properties(bench_count_calls PROPERTIES OUTPUT_NAME count_calls)

# Unoptimised, so that each call in the source has a frame of its own.
add_executable(bench_shapes shapes.c)
target_link_libraries(bench_shapes PRIVATE cuda::driver)
target_compile_options(bench_shapes PRIVATE -g -O0)
set_target_properties(bench_shapes PROPERTIES OUTPUT_NAME shapes)
add_dependencies(bench bench_calls bench_empty_driver bench_count_calls bench_shapes)

include(${PROJECT_SOURCE_DIR}/cmake/CuptiCounter.cmake)
if(TARGET bench_cupti_counter)
  add_dependencies(bench bench_cupti_counter)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(bench_analyzer analyzer.cpp)
  target_link_libraries(bench_analyzer PRIVATE cuvet_findings benchmark::benchmark)
  set_target_properties(bench_analyzer PROPERTIES OUTPUT_NAME analyzer)
  add_dependencies(bench bench_analyzer)
endif()
