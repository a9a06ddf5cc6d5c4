# shellcheck shell=bash
# Starts the gatehouse processes of scripts/demo, and stops them however it ends. Sourced, not run.

declare -A pid_of=() address_of=()

# Tries the command for ten seconds.
eventually() {
    local deadline=$((SECONDS + 10))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.02
    done
}

# wait_until WHAT COMMAND...
wait_until() {
    eventually "${@:2}" || fail "gave up waiting for $1"
}

# The ID alone is not enough: a backend that was killed long ago may have passed it on.
is_running() {
    grep --quiet --no-messages --line-regexp "PPid:[[:space:]]*$$" "/proc/${pid_of[$1]}/status"
}

has_exited() {
    ! is_running "$1"
}

is_ready() {
    is_running "$1" || fail "$1 did not start:"$'\n'"$(<"$1.log")"
    grep --quiet --no-messages '\] ready' "$1.log"
}

# start_gatehouse NAME: runs NAME.toml, with its event log in NAME.log.
start_gatehouse() {
    local name=$1
    "$GATEHOUSE" run -c "$name.toml" </dev/null >"$name.log" 2>&1 &
    pid_of[$name]=$!
    disown # or the shell would announce a killed backend in the middle of the tour
    wait_until "$name to be ready" is_ready "$name"
    # shellcheck disable=SC2034  # read by scripts/demo
    address_of[$name]=$(sed -n 's/.*listening on \(127\.0\.0\.1:[0-9]*\).*/\1/p' "$name.log")
}

wait_for_exit() {
    wait_until "$1 to exit" has_exited "$1"
}

clean_up() {
    trap '' INT TERM HUP
    local name
    for name in "${!pid_of[@]}"; do
        has_exited "$name" || kill -TERM "${pid_of[$name]}" 2>/dev/null || true
    done
    for name in "${!pid_of[@]}"; do
        eventually has_exited "$name" || kill -KILL "${pid_of[$name]}"
    done
    rm -rf "$scratch_folder"
}

enter_scratch_folder() {
    scratch_folder=$(mktemp --directory --tmpdir gatehouse-demo.XXXX)
    trap clean_up EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
    cd "$scratch_folder" || exit
}
