# Installs what depends on the prefix, which `cmake --install --prefix` chooses only now.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(REGEX REPLACE "/$" "" prefix "${prefix}")
# Any other prefix keeps its settings to itself.
if(prefix MATCHES "^(/usr|/usr/local)?$")
    set(etc /etc)
else()
    set(etc "${prefix}/etc")
endif()

function(install_setting source folder name)
    if(EXISTS "$ENV{DESTDIR}${folder}/${name}")
        message(STATUS "Keeping: $ENV{DESTDIR}${folder}/${name}")
    else()
        file(INSTALL "${gatehouse_source}/${source}" DESTINATION "${folder}" RENAME ${name})
    endif()
endfunction()

install_setting(config/gatehouse.toml "${etc}/gatehouse" gatehouse.toml)
install_setting(systemd/gatehouse.logrotate "${etc}/logrotate.d" gatehouse)

file(INSTALL "${gatehouse_source}/systemd/gatehouse.service" DESTINATION "${prefix}/lib/systemd/system")
file(READ "${gatehouse_source}/systemd/gatehouse.service" unit)
string(REPLACE "=/usr/bin/" "=${prefix}/bin/" unit "${unit}")
string(REPLACE " /etc/gatehouse/" " ${etc}/gatehouse/" unit "${unit}")
file(WRITE "$ENV{DESTDIR}${prefix}/lib/systemd/system/gatehouse.service" "${unit}")
