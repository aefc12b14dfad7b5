find_path(CUVET_UNWIND_INCLUDE libunwind.h REQUIRED)

set(CUVET_INTERPOSER_SOURCES
  hooks/children.cpp hooks/hook.cpp hooks/loader.cpp hooks/nvtx.cpp hooks/proc_address.cpp
  compilers/jit_log.cpp compilers/relay.cpp compilers/watch.cpp digests/hashed_call.cpp digests/hasher.cpp
  record/bytes_slots.cpp record/callbacks.cpp record/definitions.cpp record/dispatch.cpp record/driver_state.cpp record/fields.cpp record/images.cpp
  record/gpu_timing.cpp record/kernels.cpp record/lane.cpp record/process.cpp record/repeats.cpp record/small_getters.cpp record/trace_file.cpp
  stacks/python.cpp stacks/stacks.cpp stacks/unwinder.cpp
  support/host_memory.cpp support/loaded_objects.cpp support/lock.cpp
  settings.cpp x86_64.S)

add_library(cuvet_interposer SHARED ${CUVET_INTERPOSER_SOURCES} $<TARGET_OBJECTS:cuvet_recorder_tables>)
add_dependencies(cuvet_interposer cuvet_api_files)
set_source_files_properties(x86_64.S PROPERTIES OBJECT_DEPENDS ${CUVET_API_DIR}/exports.inc)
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

if(CUVET_CUPTI_INCLUDE)
  add_subdirectory(cupti)
endif()
