# The library that a build job preloads to find the compilers of a build.
add_library(profmill_hook SHARED hook.c)
set_target_properties(profmill_hook PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/profmill)
target_include_directories(profmill_hook PRIVATE ${PROJECT_SOURCE_DIR}/src)
install(TARGETS profmill_hook DESTINATION lib/profmill)
