file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cuvet_toolchain STATIC ${sources})
cuvet_embed(cuvet_toolchain FILE known_causes.json SYMBOL kKnownCausesJson NAMESPACE cuvet::toolchain)
target_link_libraries(cuvet_toolchain PUBLIC cuvet_text PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
