set(CUVET_API_DIR ${PROJECT_BINARY_DIR}/generated/api)
set(CUVET_API_DIR ${CUVET_API_DIR} PARENT_SCOPE)
file(GLOB generator generator/*.py)
set(api_files recorder_tables.cpp analyzer_tables.cpp exports.inc exports.map library_table.inc unclassified.txt)
list(TRANSFORM api_files PREPEND ${CUVET_API_DIR}/)
add_custom_command(
  OUTPUT ${api_files}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py
          --compiler ${CMAKE_C_COMPILER} --include ${CUVET_CUDA_INCLUDE} --out ${CUVET_API_DIR}
  DEPENDS ${generator} overlay.txt libraries.txt api.h ${CUVET_CUDA_INCLUDE}/cuda.h
  COMMENT "Generating the API tables"
  VERBATIM)
add_custom_target(cuvet_api_files DEPENDS ${api_files})

foreach(half recorder analyzer)
  add_library(cuvet_${half}_tables OBJECT ${CUVET_API_DIR}/${half}_tables.cpp)
  add_dependencies(cuvet_${half}_tables cuvet_api_files)
  target_include_directories(cuvet_${half}_tables SYSTEM PRIVATE ${CUVET_API_DIR})
  target_link_libraries(cuvet_${half}_tables PRIVATE cuda::headers)
  set_target_properties(cuvet_${half}_tables PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endforeach()

add_library(cuvet_trace STATIC
  names.cpp pack.cpp unpack.cpp
  reader/activity.cpp reader/call_reader.cpp reader/chunks.cpp reader/definitions.cpp reader/file.cpp reader/lane_reader.cpp
  reader/lane_chunks.cpp reader/library_calls.cpp reader/proc.cpp reader/process_trace.cpp reader/progress.cpp
  reader/read_ahead.cpp reader/trace.cpp
  $<TARGET_OBJECTS:cuvet_analyzer_tables>)
target_link_libraries(cuvet_trace PRIVATE system::zstd Threads::Threads)
