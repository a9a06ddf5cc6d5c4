# shellcheck shell=bash
# A small Debian with systemd, and a virtual machine to boot it in. Sourced, not run; needs root.

# prepare_root FOLDER: does nothing if it has been done before.
prepare_root() {
    make_debian_tree "$1" "$(this_release)" systemd-sysv,udev,dbus,linux-image-cloud-amd64,curl,openssl,logrotate,jq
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
