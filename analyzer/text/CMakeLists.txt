# It depends on no other part of cuvet, so every part may use it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cuvet_text STATIC ${sources})
target_link_libraries(cuvet_text PRIVATE fmt::fmt system::utfcpp)
