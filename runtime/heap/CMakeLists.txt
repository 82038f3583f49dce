# One source makes the archive for -fmemory-profile and the library for LD_PRELOAD.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h HAVE_DL_FIND_OBJECT)
if(NOT HAVE_DL_FIND_OBJECT)
  message(WARNING "The heap runtime needs glibc 2.35 or later, and is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/src/format/heap_snapshot*.c)
file(GLOB linked_sources CONFIGURE_DEPENDS linked/*.c)
file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.c)
add_library(profmill_heap STATIC ${sources} ${linked_sources})
add_library(profmill_heap_preload SHARED ${sources} ${preload_sources})

set(folder lib/profmill)
foreach(target profmill_heap profmill_heap_preload)
  target_link_libraries(${target} PRIVATE runtime_common)
  # Stacks start from an entry point's frame pointer, and exceptions pass through operator new.
  target_compile_options(${target} PRIVATE -O2 -fno-omit-frame-pointer -fasynchronous-unwind-tables)
  # These two are shared with the tool, and must not clash with the names of a program.
  target_compile_definitions(${target} PRIVATE
    heap_snapshot_take=pmh_snapshot_take heap_snapshot_write=pmh_snapshot_write)
  set_target_properties(${target} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
endforeach()

# Or the compiler would turn one override into a call to another, or to itself.
set_source_files_properties(
  linked/count_io.c linked/count_strings.c linked/malloc.c linked/new.c preload/malloc.c
  PROPERTIES COMPILE_OPTIONS -fno-builtin)

target_compile_definitions(profmill_heap_preload PRIVATE PROFMILL_PRELOAD)
target_link_options(profmill_heap_preload PRIVATE
  -static-libgcc "LINKER:-z,initfirst,-z,now,-z,nodelete,--no-undefined,--gc-sections")

configure_file(linked/libprofmill_heap.syms
  ${PROJECT_BINARY_DIR}/${folder}/libprofmill_heap.syms COPYONLY)
install(FILES linked/libprofmill_heap.syms DESTINATION ${folder})
