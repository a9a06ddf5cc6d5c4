find_package(Catch2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE gatehouse_server Catch2::Catch2WithMain)
# Catch2's headers cost more to compile than most test files, so the files are compiled as one.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Optimising the tests takes far longer than running them, and _FORTIFY_SOURCE needs the optimiser.
# SHELL: keeps CMake from dropping the option as a repeat of an earlier one.
target_compile_options(unit_tests PRIVATE -O0 "SHELL:-U _FORTIFY_SOURCE")

add_test(NAME unit_tests COMMAND unit_tests)
set_tests_properties(unit_tests PROPERTIES TIMEOUT 120)
