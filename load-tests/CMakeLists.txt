# What the load tests need besides the daemon. They build it when they run.

add_executable(pick_benchmark EXCLUDE_FROM_ALL pick_benchmark.cpp)
target_link_libraries(pick_benchmark PRIVATE gatehouse_upstream)

# These are here for the linter. The benchmark compiles its own, since it may be given a binary without a build.
add_executable(pacer EXCLUDE_FROM_ALL pacer.cpp)
gatehouse_add_plugin(header_filter EXCLUDE_FROM_ALL header_filter.cpp)
target_compile_definitions(header_filter PRIVATE NEVER_PARKS=0)
