# Plugins that exist for the system tests, which find them in test-plugins/ beside the daemon.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins)

# The puppet does what its script says. Its variants differ only in their tables of hooks.
add_library(puppet_steps OBJECT puppet/puppet.cpp puppet/script.cpp puppet/message_steps.cpp puppet/parking_steps.cpp)
target_link_libraries(puppet_steps PRIVATE gatehouse::plugin)
set_target_properties(puppet_steps PROPERTIES CXX_VISIBILITY_PRESET hidden)
foreach(variant parking quick streaming)
    gatehouse_add_plugin(${variant} puppet/${variant}.cpp)
    target_link_libraries(${variant} PRIVATE puppet_steps)
endforeach()

gatehouse_add_plugin(fleet fleet.cpp)

foreach(defect no_symbol unresolved newer_abi no_size short_table)
    string(TOUPPER ${defect} macro)
    gatehouse_add_plugin(${defect} broken.c)
    target_compile_definitions(${defect} PRIVATE ${macro})
endforeach()

# Built as plain `g++ -shared` would, with every symbol visible.
add_library(linked_tally SHARED linked_tally.c)
add_library(statics MODULE statics.cpp)
target_link_libraries(statics PRIVATE gatehouse::plugin linked_tally)

# These see only the frozen headers, which as system headers are also spared later lint rules.
add_library(abi_1_c MODULE abi_1/plugin.c)
add_library(abi_1_cpp MODULE abi_1/plugin.cpp)
foreach(frozen abi_1_c abi_1_cpp)
    target_include_directories(${frozen} SYSTEM PRIVATE abi_1/include)
    set_target_properties(${frozen} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endforeach()

if(NOT GATEHOUSE_SANITIZE)
    add_library(allocation_counter MODULE allocation_counter.c)
endif()
