# shellcheck shell=bash
# Installs the distribution packages that a script needs. Sourced, not run.

# Debian's Python modules are installed for this interpreter, which may not be the first on PATH.
export SYSTEM_PYTHON=/usr/bin/python3

# Only root has these on its PATH, and nginx and other test peers are there.
export PATH=$PATH:/usr/sbin:/sbin

has_apt() {
    command -v apt-get >/dev/null
}

this_release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

can_be_root() {
    ((EUID == 0)) || command -v sudo >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages NAME...
#
# Without apt it only names them, and CMake or the tests will say which is lacking.
need_packages() {
    local package missing=()
    if ! has_apt; then
        echo "There is no apt-get, so nothing is installed. This needs what Debian calls: $*" >&2
        return 0
    fi
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! can_be_root; then
        echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
    echo "Installing with apt-get: ${missing[*]}" >&2
    as_root apt-get update --quiet --quiet >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --quiet --quiet --no-install-recommends \
        -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
}

# need_server_packages NAME[:UNIT]...
#
# For servers that are wanted only as test peers. Their packages would start them as system services, which
# a masked unit prevents. One that is already installed is left as it is.
need_server_packages() {
    local package
    for package in "$@"; do
        if has_apt && can_be_root && ! is_installed "${package%%:*}" && command -v systemctl >/dev/null; then
            echo "Masking ${package##*:}.service, so that installing it starts no server" >&2
            as_root systemctl --quiet mask "${package##*:}.service"
        fi
    done
    need_packages "${@%%:*}"
}

need_build_packages() {
    # Debian 12's unversioned Boost is 1.74, which has no JSON or URL library.
    local boost=(libboost-dev libboost-context-dev libboost-json-dev libboost-url-dev)
    if [[ $(this_release) == bookworm ]]; then
        boost=(libboost1.81-dev libboost-context1.81-dev libboost-json1.81-dev libboost-url1.81-dev)
    fi
    need_packages g++ cmake ninja-build ccache pkg-config "${boost[@]}" libnghttp2-dev libssl-dev \
        libtomlplusplus-dev libspdlog-dev libfmt-dev libcli11-dev libc-ares-dev libre2-dev zlib1g-dev \
        libzstd-dev libbrotli-dev libhiredis-dev liblua5.4-dev libsqlite3-dev libsystemd-dev libyaml-cpp-dev \
        liburing-dev "$@"
}
