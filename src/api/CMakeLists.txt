# libprofmill, shared and static, and the files by which pkg-config and CMake find it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(profmill_api OBJECT ${sources})
target_include_directories(profmill_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(profmill_api PUBLIC profmill_core)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libprofmill.map)
add_library(profmill_shared SHARED)
target_link_libraries(profmill_shared PRIVATE profmill_api)
target_link_options(profmill_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(profmill_shared PROPERTIES
  SOVERSION 0 VERSION ${PROJECT_VERSION} LINK_DEPENDS ${version_script})

# Internal names have no prefix, and would clash with a program's own. So the archive holds one
# object, in which they are local. It is machine code even in a build with link-time optimization.
# Common symbols (hence -d) and section groups would not survive being made local.
set(object ${CMAKE_CURRENT_BINARY_DIR}/profmill.o)
separate_arguments(c_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND c_flags -flinker-output=nolto-rel)
elseif(CMAKE_C_COMPILER_TARGET)
  list(APPEND c_flags --target=${CMAKE_C_COMPILER_TARGET})
endif()
add_custom_command(OUTPUT ${object}
  COMMAND ${CMAKE_C_COMPILER} ${c_flags} -fno-sanitize=all -r -nostdlib -Wl,-d -o ${object}
          $<TARGET_OBJECTS:profmill_api> $<TARGET_FILE:profmill_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=pm_* --remove-section=.group ${object}
  DEPENDS profmill_api $<TARGET_OBJECTS:profmill_api> profmill_core
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(profmill_static STATIC ${object})
set_target_properties(profmill_static PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(profmill_static INTERFACE ${LIBRARIES_LIBRARIES} pthread ${CMAKE_DL_LIBS} m)

foreach(target profmill_shared profmill_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME profmill
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
set_target_properties(profmill_shared PROPERTIES EXPORT_NAME profmill)
install(TARGETS profmill_shared profmill_static EXPORT profmill DESTINATION lib
        INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/profmill DESTINATION include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(profmill-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT profmill NAMESPACE profmill:: FILE profmill-targets.cmake
        DESTINATION lib/cmake/profmill)
install(FILES profmill-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/profmill-config-version.cmake
        DESTINATION lib/cmake/profmill)

list(JOIN LIBRARIES_STATIC_LIBRARIES " -l" private_libraries)
configure_file(profmill.pc.in profmill.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profmill.pc DESTINATION lib/pkgconfig)
