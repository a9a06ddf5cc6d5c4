# How everything is compiled: optimised and hardened unless asked otherwise.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Each folder is compiled as one unit. Library headers are then read once, which halves a cold build, and
# calls within a folder can be inlined. So names in anonymous namespaces must differ within a folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
    # With a base folder, checkouts share what they have compiled.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
if(GATEHOUSE_WERROR)
    add_compile_options(-Werror)
endif()

include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fstack-protector-strong -fstack-clash-protection -fno-semantic-interposition -fno-plt)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)

if(GATEHOUSE_SANITIZE)
    add_compile_options(-fsanitize=${GATEHOUSE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=${GATEHOUSE_SANITIZE})
    add_compile_definitions(GATEHOUSE_SANITIZED)
    # The check of virtual calls needs a pipe, so it reports errors when descriptors run out. TSan cannot
    # follow Asio's fences, which are redundant beside its locks.
    add_compile_options(-fno-sanitize=vptr $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    # GCC guards each of UBSan's messages as a global, which doubles the time to build and to start. A trap
    # makes the same check, and scripts/test has ASan say where it was.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fsanitize-undefined-trap-on-error>)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
