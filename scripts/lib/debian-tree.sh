# shellcheck shell=bash
# A fresh Debian in a folder. Sourced after packages.sh, not run; needs root.

# Prints the address that apt gets this machine's Debian from.
debian_mirror() {
    # shellcheck disable=SC2016  # The field is apt's.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# make_debian_tree FOLDER RELEASE PACKAGE[,PACKAGE...]: does nothing if it has been done before.
make_debian_tree() {
    local root=$1 release=$2 packages=$3 mirror
    [[ ! -d $root || ! -e $root.complete ]] || return 0
    need_packages debootstrap
    [[ -n $(debian_mirror) ]] || apt-get update --quiet --quiet
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || { echo "apt's sources name no mirror of Debian" >&2; return 1; }
    echo "Preparing Debian $release in $root, which takes a few minutes the first time" >&2
    rm -rf --one-file-system "$root" "$root.complete"
    mkdir -p "$root"
    # What debootstrap mounts goes with the namespace, even if it is interrupted.
    unshare --mount debootstrap --variant=minbase --include="$packages" "$release" "$root" "$mirror" \
        >"$root.log" 2>&1 || { tail "$root.log" >&2; return 1; }
    rm -f "$root"/var/cache/apt/archives/*.deb
    touch "$root.complete"
}
