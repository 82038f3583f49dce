# Compiles the styles, scripts and markup of the pages into the tool.

# embed_text(SYMBOL FOLDER FILES...) defines `const char SYMBOL[]` as the files' text, joined.
function(embed_text symbol folder)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/ OUTPUT_VARIABLE files)
  set(embed ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${symbol}.c DEPENDS ${files} ${embed} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -D symbol=${symbol} -D "files=${files}" -P ${embed})
  target_sources(profmill_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
endfunction()

embed_text(page_shell_style output/page shell.css)
embed_text(page_shell_script output/page dom.js view.js keys.js)

embed_text(heap_page_markup heap/report/page page.html)
embed_text(heap_page_style heap/report/page page.css)
embed_text(heap_page_script heap/report/page
           profile.js format.js names.js search.js tree.js flame.js moments.js timeline.js
           detail.js sites.js processes.js main.js)

embed_text(coverage_page_style coverage/report/page page.css)
embed_text(coverage_page_script coverage/report/page
           syntax.js listing.js search.js tree.js tests.js main.js)
