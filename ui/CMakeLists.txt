file(GLOB render_sources CONFIGURE_DEPENDS render/*.cpp)
add_library(cuvet_render STATIC ${render_sources})
target_link_libraries(cuvet_render PUBLIC cuvet_diff cuvet_findings cuvet_profile fmt::fmt nlohmann_json::nlohmann_json)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(cuvet ${cli_sources})
target_link_libraries(cuvet PRIVATE cuvet_render cuvet_toolchain CLI11::CLI11)
target_compile_definitions(cuvet PRIVATE CUVET_VERSION="${PROJECT_VERSION}")
set_target_properties(cuvet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUVET_BIN_DIR})
configure_file(cli/sitecustomize.py ${CUVET_LIB_DIR}/cuvet/no-pools/sitecustomize.py COPYONLY)

# `cuvet explain` prints the pages of the manual itself.
file(GLOB rule_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/rules/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rule_pages})
string(ASCII 12 form_feed)
set(all_pages "")
foreach(page IN LISTS rule_pages)
  file(READ ${page} text)
  string(APPEND all_pages "${form_feed}${text}")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/rule_pages.new "${all_pages}")
configure_file(${CMAKE_CURRENT_BINARY_DIR}/rule_pages.new rule_pages.txt COPYONLY)
cuvet_embed(cuvet FILE ${CMAKE_CURRENT_BINARY_DIR}/rule_pages.txt SYMBOL kRulePages NAMESPACE cuvet::cli)

# The page of `cuvet report`. A script comes after those that it imports.
set(styles base.css findings.css timeline.css calls.css sheets.css)
set(scripts data.js format.js dom.js state.js search.js controls.js table.js place.js repeats.js finding.js
            findings.js calls.js timeline_rows.js timeline_paint.js timeline.js flame.js memory.js stats.js main.js)
set(page_sources page.html assemble.cmake ${styles} ${scripts})
list(TRANSFORM page_sources PREPEND web/)
add_custom_command(
  OUTPUT page.html
  COMMAND ${CMAKE_COMMAND} "-DSTYLES=${styles}" "-DSCRIPTS=${scripts}" -DOUTPUT=page.html
          -P ${CMAKE_CURRENT_SOURCE_DIR}/web/assemble.cmake
  DEPENDS ${page_sources}
  VERBATIM)
cuvet_embed(cuvet_render FILE ${CMAKE_CURRENT_BINARY_DIR}/page.html SYMBOL kPage NAMESPACE cuvet::render)
