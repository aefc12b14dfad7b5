add_library(cuvet_cupti SHARED library.cpp runtime_calls.cpp timing.cpp ../support/loaded_objects.cpp)
target_include_directories(cuvet_cupti SYSTEM PRIVATE ${CUVET_CUPTI_INCLUDE})
target_compile_options(cuvet_cupti PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_libraries(cuvet_cupti PRIVATE cuda::headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cuvet_cupti PRIVATE "LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,--build-id" -static-libgcc)
set_target_properties(cuvet_cupti PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CUVET_LIB_DIR}/cuvet
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
install(TARGETS cuvet_cupti LIBRARY DESTINATION lib/cuvet)
