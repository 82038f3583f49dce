# The library behind clang's hot and cold hints. It needs jemalloc's header, and links nothing.
find_path(JEMALLOC_INCLUDE_DIR jemalloc/jemalloc.h)
if(NOT JEMALLOC_INCLUDE_DIR)
  message(WARNING "The hints library needs jemalloc's header, and is left out")
  return()
endif()

add_library(profmill_hints STATIC hints.c)
target_include_directories(profmill_hints SYSTEM PRIVATE ${JEMALLOC_INCLUDE_DIR})
# Exceptions pass through it.
target_compile_options(profmill_hints PRIVATE -O2 -fexceptions -fno-omit-frame-pointer)
set_target_properties(profmill_hints PROPERTIES
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/profmill)
install(TARGETS profmill_hints DESTINATION lib/profmill)
