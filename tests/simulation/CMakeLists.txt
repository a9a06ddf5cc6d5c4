file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE gatehouse_setup)

add_test(NAME simulation COMMAND simulation)
