find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  libdeflate
  libdw
  libelf
  libmd
  libxxhash
  libzstd
  yaml-0.1
)

# Every layer below the command line.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS format/*.c base/*.c object/*.c common/*.c
     output/*.c count/*.c heap/*.c sample/*.c coverage/*.c jobs/*.c)
add_library(profmill_core STATIC ${core_sources})
include(output/page/pages.cmake)
target_include_directories(profmill_core PUBLIC .)
target_link_libraries(profmill_core PUBLIC PkgConfig::LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(profmill_core PUBLIC LINKER:--as-needed)
option(PROFMILL_DEMANGLE "Demangle C++ and Rust names; links libiberty (LGPL) statically" ON)
if(PROFMILL_DEMANGLE)
  find_library(LIBIBERTY iberty REQUIRED)
  target_link_libraries(profmill_core PUBLIC ${LIBIBERTY})
  target_compile_definitions(profmill_core PUBLIC PROFMILL_DEMANGLE)
endif()
if(PROFMILL_SANITIZE)
  target_compile_options(profmill_core PUBLIC -fsanitize=${PROFMILL_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(profmill_core PUBLIC -fsanitize=${PROFMILL_SANITIZE})
endif()
if(PROFMILL_FUZZERS)
  target_compile_options(profmill_core PRIVATE -fsanitize=fuzzer-no-link)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(profmill ${cli_sources})
target_link_libraries(profmill PRIVATE profmill_core)
set_target_properties(profmill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS profmill DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/profmill)
foreach(tool llvm-profdata llvm-cov)
  file(CREATE_LINK ../../bin/profmill ${PROJECT_BINARY_DIR}/libexec/profmill/${tool} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/libexec/profmill/${tool} DESTINATION libexec/profmill)
endforeach()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK profmill ${PROJECT_BINARY_DIR}/bin/profmill-wrap SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/bin/profmill-wrap DESTINATION bin)
