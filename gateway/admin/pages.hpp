#pragma once

#include "admin/access.hpp"
#include "admin/metrics.hpp"
#include "admin/recent.hpp"

namespace gatehouse::admin {

struct Page {
    int status = 200;
    std::string_view type = "text/plain; charset=utf-8";
    std::string body;
    bool is_event_stream = false;  // The Hystrix events follow.
    PageSource rest;               // Null if `body` is all of it.
};

// What the admin listener answers.
class Pages {
public:
    Pages(DaemonView& subject, const Recent& recent, const std::uint64_t& drops)
        : subject_{subject}, recent_{recent}, drops_{drops} {}

    // As host_for_matching() gives them.
    void allow_hosts(std::vector<std::string> hosts);
    void set_access(Access access) { access_ = std::move(access); }
    const Access& access() const { return access_; }
    // Whether the answer takes no time, however much is served.
    static bool is_quick(const http::RequestHead& head) {
        return head.parse_error || head.path == "/healthz" || head.path == "/readyz";
    }
    Page answer(const http::RequestHead& head, const Credentials& credentials) const;

private:
    bool is_ours(std::string_view authority) const;
    Page refusal_for(const Credentials& credentials) const;

    DaemonView& subject_;
    const Recent& recent_;
    const std::uint64_t& drops_;
    std::vector<std::string> hosts_;
    Access access_;
};

}  // namespace gatehouse::admin
