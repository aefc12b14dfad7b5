# Makes one page of the files in this folder: cmake -DSTYLES=... -DSCRIPTS=... -DOUTPUT=... -P assemble.cmake
# The scripts become a single module, so their imports are removed and their top-level names must be unique.
function(join files result)
  set(all "")
  foreach(name IN LISTS files)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
    string(APPEND all "\n${text}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

join("${STYLES}" style)
join("${SCRIPTS}" script)
string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" script "${script}")
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REPLACE "<!--STYLE-->" "<style>${style}</style>" page "${page}")
string(REPLACE "<!--SCRIPT-->" "<script type=\"module\">${script}</script>" page "${page}")
file(WRITE ${OUTPUT} "${page}")
