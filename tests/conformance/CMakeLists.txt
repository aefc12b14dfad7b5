# One program for both drivers. CTest runs it on the simulated one, and `./dev test-gpu` on the real one.
add_library(conformance_harness STATIC harness.cpp)
target_link_libraries(conformance_harness PUBLIC cuda::driver Threads::Threads)
target_compile_options(conformance_harness PUBLIC -O0)

file(GLOB facts CONFIGURE_DEPENDS *_facts.cpp)
add_executable(conformance_test ${facts})
target_link_libraries(conformance_test PRIVATE conformance_harness)
set_target_properties(conformance_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(TARGET cuvet_simulator)
  add_dependencies(conformance_test cuvet_simulator)
endif()

add_test(NAME conformance COMMAND conformance_test)
set_tests_properties(conformance PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${CUVET_LIB_DIR}/cuvet/simulator")
