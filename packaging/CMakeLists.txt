# What is installed besides programs and libraries, and the packages that hold it all.
install(FILES profmill.bash DESTINATION share/bash-completion/completions RENAME profmill)
foreach(folder site-functions vendor-completions) # Debian's zsh reads only the second
  install(FILES profmill.zsh DESTINATION share/zsh/${folder} RENAME _profmill)
endforeach()
install(DIRECTORY ../docs/ DESTINATION share/doc/profmill)
install(DIRECTORY ../examples DESTINATION share/doc/profmill USE_SOURCE_PERMISSIONS)
install(FILES ../LICENSE DESTINATION share/doc/profmill RENAME copyright)
foreach(part xxhash iberty) # compiled in, so their notices go along where the system has them
  get_filename_component(notice /usr/share/doc/lib${part}-dev/copyright REALPATH)
  install(FILES ${notice} DESTINATION share/doc/profmill RENAME copyright.lib${part} OPTIONAL)
endforeach()

# The man pages are made from --help, so a cross build needs a profmill that runs here.
set(PROFMILL_HOST_PROGRAM "" CACHE FILEPATH "A native profmill, for the man pages of a cross build")
if(PROFMILL_HOST_PROGRAM)
  set(runnable ${PROFMILL_HOST_PROGRAM})
elseif(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(runnable ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:profmill>)
else()
  message(WARNING "No man pages: set PROFMILL_HOST_PROGRAM or CMAKE_CROSSCOMPILING_EMULATOR")
endif()
if(runnable)
  set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
  add_custom_command(OUTPUT ${pages}/profmill.1.gz
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages ${pages} ${runnable}
    DEPENDS profmill make-man-pages help-to-man.awk VERBATIM)
  add_custom_target(man_pages ALL DEPENDS ${pages}/profmill.1.gz)
  install(DIRECTORY ${pages} DESTINATION share/man)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING) # it would get this machine's architecture
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME profmill-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The profmill authors" CACHE STRING "The maintainer of the packages")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "profmill replaces llvm-profdata and LLVM's profile and heap runtimes, for every\n"
    "LLVM release at once. It comes with libprofmill, a C library that reads,\n"
    "merges and writes profiles.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(control ${CMAKE_CURRENT_BINARY_DIR}/debian)
file(WRITE ${control}/shlibs "libprofmill 0 profmill (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang, libdebuginfod1")
include(CPack)
