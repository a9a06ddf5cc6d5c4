#pragma once

#include <vector>

#include "base/memory/by_type.hpp"
#include "base/memory/living.hpp"
#include "http/client/url_resolver.hpp"
#include "net/loop/mailbox.hpp"

namespace gatehouse::filters {

class FilterStats;

// What the filters of all configurations and apps share. It outlives them, and every loop.
struct SharedState : Pinned {
    explicit SharedState(net::Mailbox& control) : to_control_thread{control} {}

    net::Mailbox& to_control_thread;

    // The control thread's.
    Living<FilterStats> filter_stats;
    ByType modules;  // What each type of filter keeps over reloads.

    // Set before any request is served.
    std::vector<net::Loop*> workers;
    http::UrlResolver* resolver = nullptr;
};

}  // namespace gatehouse::filters
