#pragma once

#include "base/pinned.hpp"
#include "proxy/caller.hpp"
#include "routing/pattern.hpp"
#include "routing/template.hpp"
#include "telemetry/trace.hpp"

namespace gatehouse::proxy {

struct Snapshot;

// A request as it arrived, and what was learnt about it. Attempts and fallbacks each start from this.
struct Request : Pinned {
    Request(const Snapshot& current, const http::Peer& from) : snapshot{current}, peer{from} {}

    // Takes the head over. Afterwards `head.defect` also covers what is wrong with the path.
    void accept(http::RequestHead& arrived);
    Arena& arena() { return head.headers.arena(); }

    const Snapshot& snapshot;
    const http::Peer& peer;
    http::RequestHead head;
    Caller caller;
    telemetry::Trace trace;
    routing::Request for_routing;
};

// A request under one route's pattern, which is all that a template can refer to.
struct Scope {
    const routing::Request& request;
    const routing::Pattern& pattern;

    [[nodiscard]] bool expand(TextBuffer& out, const routing::Template& text) const {
        return text.expand(out, request, [this](TextBuffer& to, std::string_view name) {
            return pattern.append_capture(to, name, request.path);
        });
    }
};

}  // namespace gatehouse::proxy
