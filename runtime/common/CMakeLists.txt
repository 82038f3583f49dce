# Settings for all code that ends up inside users' programs.
add_library(runtime_settings INTERFACE)
target_include_directories(runtime_settings INTERFACE
    ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(runtime_settings INTERFACE _GNU_SOURCE)
target_compile_options(runtime_settings INTERFACE
    -fPIC -fvisibility=hidden -fno-plt -fno-lto -fno-sanitize=all -fno-stack-protector
    -U_FORTIFY_SOURCE -ffunction-sections -fdata-sections)
# Valgrind 3.19 gives up on a program that loads clang's DWARF 5.
target_compile_options(runtime_settings INTERFACE $<$<C_COMPILER_ID:Clang>:-fdebug-default-version=4>)

# Every runtime archive holds these objects; a program with two runtimes takes each one once.
add_library(runtime_common OBJECT build_id.c files.c identity.c libc.c options.c signals.c store.c
                                   text.c)
target_link_libraries(runtime_common PUBLIC runtime_settings)

# The linker must take these one by one and only on demand, so never from a --whole-archive.
add_library(runtime_hide OBJECT hide/exit.c hide/sigaction.c hide/signal.c)
target_link_libraries(runtime_hide PUBLIC runtime_settings)

add_library(profmill_signals STATIC hide/exported.c)
target_link_libraries(profmill_signals PRIVATE runtime_settings)
set_target_properties(profmill_signals PROPERTIES
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/profmill)
install(TARGETS profmill_signals DESTINATION lib/profmill)
