# For plugin authors: find_package(gatehouse), and then gatehouse_add_plugin(NAME SOURCE...) makes libNAME.so.

if(NOT TARGET gatehouse::plugin)
    get_filename_component(gatehouse_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
    add_library(gatehouse::plugin INTERFACE IMPORTED)
    target_include_directories(gatehouse::plugin INTERFACE ${gatehouse_prefix}/include)
endif()

function(gatehouse_add_plugin name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE gatehouse::plugin)
    if(CMAKE_CXX_COMPILER_LOADED)
        target_compile_features(${name} PRIVATE cxx_std_17)
    endif()
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endfunction()
