# The library of --split-gpu. See docs/split-gpu.md.
set(folder ${PROJECT_BINARY_DIR}/generated/split)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_custom_command(
  OUTPUT ${folder}/wrappers.cpp ${folder}/unmapped.txt
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/trace/generator
          ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_wrappers.py
          --compiler ${CMAKE_C_COMPILER} --include ${CUVET_CUDA_INCLUDE} --out ${folder} ${sources}
  DEPENDS generate_wrappers.py ${PROJECT_SOURCE_DIR}/trace/generator/headers.py ${sources} ${CUVET_CUDA_INCLUDE}/cuda.h
  COMMENT "Generating the wrappers of --split-gpu"
  VERBATIM)

add_library(cuvet_split SHARED ${sources} ${folder}/wrappers.cpp ../support/loaded_objects.cpp)
# Only the generated file may see the runtime's own declarations: runtime.cpp serves several versions of the runtime.
set_source_files_properties(${folder}/wrappers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(cuvet_split SYSTEM PRIVATE ${folder})
# A tail call would take the name of the runtime function that the user called out of the stack.
target_compile_options(cuvet_split PRIVATE -fno-exceptions -fno-rtti -fno-optimize-sibling-calls -Wno-deprecated-declarations)
target_link_libraries(cuvet_split PRIVATE cuda::headers Threads::Threads ${CMAKE_DL_LIBS})
# -Bsymbolic keeps the library's calls of its own exports inside it.
target_link_options(cuvet_split PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:--as-needed,-Bsymbolic,-z,defs,-z,nodelete,--build-id,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(cuvet_split PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CUVET_LIB_DIR}/cuvet
  UNITY_BUILD_BATCH_SIZE 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS cuvet_split LIBRARY DESTINATION lib/cuvet)
