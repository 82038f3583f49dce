# Puts the style and the scripts into page.html, and makes C arrays of what stands before and after
# the profile's place in it.
set(scripts profile.js format.js tree.js flame.js sites.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

file(READ page.css STYLE)
set(SCRIPT "")
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(APPEND SCRIPT "${text}\n")
endforeach()
set(PROFILE "@PROFILE@")
file(READ page.html page)
string(CONFIGURE "${page}" page @ONLY)

string(FIND "${page}" "${PROFILE}" place)
string(SUBSTRING "${page}" 0 ${place} start)
string(REPLACE "${start}${PROFILE}" "" end "${page}")
foreach(part start end)
  string(HEX "${${part}}" digits)
  string(REGEX REPLACE "(..)" "\\\\x\\1" ${part} "${digits}")
endforeach()
file(CONFIGURE OUTPUT heap_page.c @ONLY CONTENT
     "const char heap_page_start[] = \"@start@\";\nconst char heap_page_end[] = \"@end@\";\n")
target_sources(profmill_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/heap_page.c)
