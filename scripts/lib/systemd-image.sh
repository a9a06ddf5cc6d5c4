# shellcheck shell=bash
# A small Debian with systemd, and a virtual machine to boot it in. Sourced, not run; needs root.

# Prints the address and the name of the release that apt gets this machine's Debian from.
debian_source() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016  # The fields are apt's.
    apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' "Codename: $release" | sed -n 1p
}

# prepare_root FOLDER: does nothing if it has been done before.
prepare_root() {
    local root=$1 mirror release
    [[ ! -e $root.complete ]] || return 0
    [[ -n $(debian_source) ]] || apt-get update --quiet --quiet
    read -r mirror release < <(debian_source)
    echo "Preparing Debian $release in $root, which takes a few minutes the first time" >&2
    rm -rf --one-file-system "$root"
    mkdir -p "$root"
    debootstrap --variant=minbase --include=systemd-sysv,udev,dbus,linux-image-cloud-amd64,curl,openssl,logrotate,jq \
        "$release" "$root" "$mirror" >"$root.log" 2>&1 || { tail "$root.log" >&2; return 1; }
    rm -f "$root"/var/cache/apt/archives/*.deb
    touch "$root.complete"
}

# fetch_dependencies ROOT PACKAGE: leaves them in apt's cache, uninstalled. PACKAGE is a path inside the root.
fetch_dependencies() {
    chroot "$1" apt-get update --quiet --quiet
    chroot "$1" apt-get install --download-only --yes --quiet --quiet --no-install-recommends "$2"
}

# boot ROOT FOLDER SECONDS: boots a copy of the root without a network, until it powers off. Its console goes to
# FOLDER/console.log, and its second serial port to standard output. Emulation needs no /dev/kvm.
boot() {
    local root=$1 folder=$2 seconds=$3
    rm -f "$folder/disk.img"
    mke2fs -q -t ext4 -d "$root" "$folder/disk.img" 2G >/dev/null
    timeout --foreground "$seconds" qemu-system-x86_64 -accel tcg -m 1024 -nodefaults -display none -no-reboot \
        -nic none -device virtio-rng-pci -drive "file=$folder/disk.img,format=raw,if=virtio,cache=unsafe" \
        -serial "file:$folder/console.log" -serial stdio \
        -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
        -append "root=/dev/vda rw console=ttyS0 panic=-1 systemd.hostname=gateway systemd.wants=scenario.service" \
        </dev/null
}
