# Defines profmill::profmill, the shared library, and profmill::profmill_static.
include("${CMAKE_CURRENT_LIST_DIR}/profmill-targets.cmake")
