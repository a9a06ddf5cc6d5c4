# shellcheck shell=bash
# How scripts/demo prints its steps, runs their commands and checks their output. Sourced, not run.

bold='' cyan='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} && ${TERM:-dumb} != dumb ]]; then
    bold=$'\e[1m' cyan=$'\e[36m' plain=$'\e[0m'
fi

step_number=0
shown='' # the output of the last command that was shown

indent() {
    sed 's/^./    &/'
}

heading() {
    printf '\n%s\n' "$bold$1$plain"
}

say() {
    printf '%s\n' "$1"
}

# step TITLE CLAIM
step() {
    heading "$((++step_number)). $1"
    say "$2"
    echo
}

fail() {
    printf '\nThe demo failed: %s.\n' "$1" >&2
    if [[ -s gateway.log ]]; then
        echo "The end of the gateway's log:" >&2
        tail -n 20 gateway.log | indent >&2
    fi
    exit 1
}

# Prints a command line, runs that very text, and prints its output.
show() {
    local status=0
    indent <<<"$cyan\$ $1$plain"
    shown=$(eval "$1" 2>&1) || status=$?
    shown=${shown//$'\r'/}
    [[ -z $shown ]] || indent <<<"$shown"
    ((status == 0)) || fail "that command exited with status $status"
}

# expect COUNT REGEX: how many lines of the last output must match.
expect() {
    local found
    found=$(grep --count --extended-regexp -- "$2" <<<"$shown") || true
    ((found == $1)) || fail "expected $1 line(s) matching /$2/ but found $found"
}
