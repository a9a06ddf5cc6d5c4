# What the load tests need besides the daemon. They build it when they run.

add_executable(pick_benchmark EXCLUDE_FROM_ALL pick_benchmark.cpp)
target_link_libraries(pick_benchmark PRIVATE gatehouse_upstream)

foreach(kind direct fiber)
    gatehouse_add_plugin(${kind}_filter EXCLUDE_FROM_ALL header_filter.cpp)
    target_compile_definitions(${kind}_filter PRIVATE NEVER_PARKS=$<STREQUAL:${kind},direct>)
    set_target_properties(${kind}_filter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
