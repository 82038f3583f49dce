# These programs see the library as its users do: through its header and its exported symbols.
add_executable(test_api test_api.c)
target_link_libraries(test_api PRIVATE profmill_static PkgConfig::CMOCKA)
target_link_options(test_api PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray)
add_test(NAME library/test_api COMMAND test_api)

add_executable(library_merge library_merge.c)
add_executable(hottest ${PROJECT_SOURCE_DIR}/examples/library/hottest.c)
foreach(target library_merge hottest)
  target_link_libraries(${target} PRIVATE profmill_shared)
endforeach()

if(PROFMILL_SANITIZE)
  foreach(target test_api library_merge hottest)
    target_link_options(${target} PRIVATE -fsanitize=${PROFMILL_SANITIZE})
  endforeach()
endif()
