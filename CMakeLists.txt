cmake_minimum_required(VERSION 3.18)
project(profmill VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "The profile toolchain for programs built with clang or rustc")

option(PROFMILL_WERROR "Treat compiler warnings as errors" OFF)
option(PROFMILL_TESTS "Build the tests, which need cmocka and pytest" OFF)
option(PROFMILL_FUZZERS "Build the libFuzzer targets, which need clang" OFF)
set(PROFMILL_SANITIZE "" CACHE STRING "Sanitizers for the tool, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE PROFMILL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes
                    $<$<BOOL:${PROFMILL_WERROR}>:-Werror>)

# The build tree has the installed layout (bin, lib, libexec), so the tool finds its runtimes in both.
add_subdirectory(src)
add_subdirectory(src/api)
file(GLOB runtimes CONFIGURE_DEPENDS runtime/*/CMakeLists.txt)
foreach(runtime IN LISTS runtimes)
  get_filename_component(folder ${runtime} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(packaging)

if(PROFMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
