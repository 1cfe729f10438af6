# Builds the examples against an installed dramstat.
cmake_minimum_required(VERSION 3.13)
project(dramstat_examples C CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(DRAMSTAT REQUIRED IMPORTED_TARGET dramstat)

file(GLOB sources *.c *.cpp)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PkgConfig::DRAMSTAT)
endforeach()
