# Distribution packages only: nothing is vendored or downloaded.

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context json url)
find_package(OpenSSL 3 REQUIRED)
# Its macros would put the checkout's path into the daemon.
target_compile_definitions(OpenSSL::SSL INTERFACE OPENSSL_NO_FILENAMES)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.52)
# Debian has these in a version whose number says otherwise.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::nghttp2)
check_cxx_symbol_exists(nghttp2_option_set_max_continuations nghttp2/nghttp2.h NGHTTP2_HAS_FLOOD_LIMITS)
if(NGHTTP2_HAS_FLOOD_LIMITS)
    target_compile_definitions(PkgConfig::nghttp2 INTERFACE GATEHOUSE_NGHTTP2_HAS_FLOOD_LIMITS)
endif()
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares>=1.18)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis>=0.14)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(brotli REQUIRED IMPORTED_TARGET libbrotlienc)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
# RE2's flags may name an older language standard than ours.
set_target_properties(PkgConfig::re2 PROPERTIES INTERFACE_COMPILE_OPTIONS "")
