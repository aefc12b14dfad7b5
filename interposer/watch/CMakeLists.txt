add_library(cuvet_watch SHARED guards.cpp signals.cpp system_calls.cpp ../support/host_memory.cpp ../support/loaded_objects.cpp)
# With _FORTIFY_SOURCE the C library's headers would define some of the functions that this library defines.
target_compile_options(cuvet_watch PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE)
target_link_libraries(cuvet_watch PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cuvet_watch PRIVATE "LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,--build-id" -static-libgcc)
set_target_properties(cuvet_watch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CUVET_LIB_DIR}/cuvet
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
install(TARGETS cuvet_watch LIBRARY DESTINATION lib/cuvet)
