# Tests are found by their place and name: unit/test_*.c, */test_*.py and fuzz/fuzz_*.c.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE profmill_core PkgConfig::CMOCKA)
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

add_executable(profmill_short_of_memory support/failing_malloc.c $<TARGET_OBJECTS:profmill>)
target_link_libraries(profmill_short_of_memory PRIVATE profmill_core)
foreach(function malloc calloc realloc reallocarray strdup vasprintf)
  target_link_options(profmill_short_of_memory PRIVATE LINKER:--wrap=${function})
endforeach()

add_subdirectory(library)

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(script IN LISTS scripts)
  string(REPLACE ".py" "" name ${script})
  add_test(NAME ${name} COMMAND ${PYTEST} ${script} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PROFMILL_BUILD=${PROJECT_BINARY_DIR};PROFMILL_SANITIZE=${PROFMILL_SANITIZE}")
endforeach()

# These reach the code that runs on several threads, and so run under TSan too.
set_tests_properties(unit/test_base cli/test_merge cli/test_finding_binaries
                     cli/test_llvm_cov_inputs cli/test_heap_merge
                     cli/test_samples cli/test_cov_patch differential/test_overlap
                     PROPERTIES LABELS threads)

# Without libFuzzer the targets are still compiled, so that they cannot rot.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_targets)
  get_filename_component(name ${source} NAME_WE)
  if(PROFMILL_FUZZERS)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE profmill_core)
endforeach()
target_include_directories(fuzz_pattern PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
