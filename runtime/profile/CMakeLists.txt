# One archive for each raw version, from the same sources.
file(GLOB sources CONFIGURE_DEPENDS *.c)

# The tool's own layout code, under names that no program has.
set(renamed "")
foreach(name raw_header_decode raw_header_encode raw_layout_addressing raw_layout_resolve
             raw_magic_decode raw_sections_locate)
  list(APPEND renamed ${name}=pmrt_${name})
endforeach()

foreach(version RANGE 8 11)
  set(target profmill_profile_v${version})
  add_library(${target} STATIC ${sources} ${PROJECT_SOURCE_DIR}/src/format/raw.c)
  target_compile_definitions(${target} PRIVATE PMRT_RAW_VERSION=${version} ${renamed})
  # -O3 adds a third to the code in every instrumented module, and nothing to its speed.
  target_compile_options(${target} PRIVATE -O2 -ftree-vectorize)
  target_link_libraries(${target} PRIVATE runtime_common runtime_hide)
  set_target_properties(${target} PROPERTIES
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/profmill)
  if(NOT version EQUAL 11) # or linters would read each file four times
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  install(TARGETS ${target} DESTINATION lib/profmill)
endforeach()
