# shellcheck shell=bash disable=SC2154  # the other parts of scripts/demo set url and address_of
# More routes and some traffic, so that the dashboard of scripts/demo --serve has things to show. Sourced, not run.

open_shop() {
    start_backend red 503
    cat >>gateway.toml <<END

[services.catalog]
servers = [
  { address = "${address_of[blue]}", zone = "a" },
  { address = "${address_of[green]}", zone = "b" },
  { address = "${address_of[red]}", zone = "b" },
]
health = { path = "/health" }

[routes.catalog]
path = "/catalog/**"
service = "catalog"
bulkhead = { max_concurrent = 50 }

# The canary fails, so its breaker opens and the stable arm serves.
[services.checkout]
servers = ["${address_of[green]}", { address = "${address_of[red]}", metadata = { version = "2" } }]

[routes.checkout]
path = "/checkout/**"
split = [
  { name = "stable", service = "checkout", weight = 80 },
  { name = "canary", service = "checkout", metadata = { version = "2" }, weight = 20 },
]
breaker = { min_requests = 5, window = "30s", open_for = "10s" }

[services.reviews]
servers = ["${address_of[red]}"]

[routes.reviews]
path = "/reviews/**"
service = "reviews"
retry = { attempts = 2, statuses = [503] }
breaker = false
fallback = "no-reviews"

[routes.no-reviews]
respond = { status = 200, body = "[]" }
END
    gatehouse reload -c gateway.toml >/dev/null || fail "the added routes were refused"
}

# About a second of it. The rate rises and falls between 20 and 50 requests a second.
send_traffic() {
    local phase=$((SECONDS % 30 - 15)) sections=(catalog catalog catalog orders orders checkout) urls=() section
    local rate=$((20 + 2 * ${phase#-}))
    while ((${#urls[@]} < rate)); do
        section=${sections[RANDOM % ${#sections[@]}]}
        ((RANDOM % 80 > 0)) || section=reviews
        urls+=("$url/$section/$((RANDOM % 1000))")
    done
    curl --silent --rate "$rate/s" "${urls[@]}" >/dev/null || sleep 0.5
}
