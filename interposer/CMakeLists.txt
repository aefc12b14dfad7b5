find_path(CUVET_UNWIND_INCLUDE libunwind.h REQUIRED)

# The layers, from the bottom up. Each includes only those before it, which tests/test_layers.py checks.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.cpp writer/*.cpp stacks/*.cpp features/*.cpp dispatch/*.cpp)

add_library(cuvet_interposer SHARED ${sources} dispatch/x86_64.S $<TARGET_OBJECTS:cuvet_recorder_tables>)
add_dependencies(cuvet_interposer cuvet_api_files)
set_source_files_properties(dispatch/x86_64.S PROPERTIES OBJECT_DEPENDS ${CUVET_API_DIR}/exports.inc)
set_source_files_properties(features/libraries/table.cpp PROPERTIES OBJECT_DEPENDS ${CUVET_API_DIR}/library_table.inc)
# The adapter for CuPy holds its script as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS features/pieces/cupy_hook.py)
file(READ features/pieces/cupy_hook.py cupy_hook)
file(CONFIGURE OUTPUT ${CUVET_API_DIR}/cupy_hook.inc CONTENT "R\"python(@cupy_hook@)python\"\n" @ONLY)
target_include_directories(cuvet_interposer SYSTEM PRIVATE ${CUVET_API_DIR} ${CUVET_UNWIND_INCLUDE})
target_compile_options(cuvet_interposer PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics;-fasynchronous-unwind-tables;-ftls-model=initial-exec;-fno-plt>")
target_link_libraries(cuvet_interposer PRIVATE cuda::headers Threads::Threads ${CMAKE_DL_LIBS})
# Bound at load and never unloaded: hooks run inside the loader, in signal handlers and after the last destructor.
target_link_options(cuvet_interposer PRIVATE
  "LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,--build-id,--version-script=${CUVET_API_DIR}/exports.map" -static-libgcc)
set_target_properties(cuvet_interposer PROPERTIES
  OUTPUT_NAME cuvet
  INTERPROCEDURAL_OPTIMIZATION ON
  LIBRARY_OUTPUT_DIRECTORY ${CUVET_LIB_DIR}
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

add_subdirectory(watch)
add_subdirectory(split)
if(CUVET_CUPTI_INCLUDE)
  add_subdirectory(cupti)
endif()
