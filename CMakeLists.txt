cmake_minimum_required(VERSION 3.25)
project(gatehouse VERSION 0.1.0 DESCRIPTION "An API gateway" LANGUAGES CXX)

option(GATEHOUSE_TESTS "Build the unit tests (needs Catch2)" OFF)
option(GATEHOUSE_FUZZ "Build the fuzzers (needs Clang)" OFF)
option(GATEHOUSE_WERROR "Treat warnings as errors" OFF)
set(GATEHOUSE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(gateway)
if(GATEHOUSE_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
if(GATEHOUSE_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
