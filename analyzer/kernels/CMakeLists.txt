add_library(cuvet_kernels STATIC
  arithmetic.cpp
  builder.cpp
  demangle.cpp
  flow_graph.cpp
  footprint.cpp
  grid/algebra.cpp
  grid/box.cpp
  grid/interpreter.cpp
  grid/private_memory.cpp
  grid/shapes.cpp
  grid/value.cpp
  images/cubin.cpp
  images/image.cpp
  kernel_code.cpp
  machine/integer.cpp
  machine/lifter.cpp
  machine/listing.cpp
  machine/memory.cpp
  machine/opaque.cpp
  machine/registers.cpp
  ptx/function_parser.cpp
  ptx/inliner.cpp
  ptx/lexer.cpp
  ptx/lowering.cpp
  ptx/module_index.cpp
  ptx/opcodes.cpp
  relocation.cpp
  signature.cpp
  slicer.cpp
  storage.cpp
  unused_bytes.cpp)
target_link_libraries(cuvet_kernels PRIVATE system::zstd system::lz4)

# The form of the C++ runtime's demangler that can be stopped when its output explodes is only in the static
# runtime. Linking all of that would bring a second exception runtime, so take the one object.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libsupc++.a
                OUTPUT_VARIABLE static_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_AR} xo ${static_runtime} cp-demangle.o
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_QUIET ERROR_QUIET)
if(EXISTS ${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o)
  target_sources(cuvet_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o)
  set_source_files_properties(demangle.cpp PROPERTIES COMPILE_DEFINITIONS CUVET_STREAMING_DEMANGLER)
endif()
