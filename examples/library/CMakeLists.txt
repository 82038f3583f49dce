# A project of its own: cmake -S examples/library -B build/example -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.18)
project(hottest LANGUAGES C)

find_package(profmill 0.1 REQUIRED)

add_executable(hottest hottest.c)
target_link_libraries(hottest PRIVATE profmill::profmill)

add_executable(hottest_static hottest.c)
target_link_libraries(hottest_static PRIVATE profmill::profmill_static)
