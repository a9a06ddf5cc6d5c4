#pragma once

#include "admin/recent.hpp"

namespace gatehouse::admin {

struct Page {
    int status = 200;
    std::string_view type = "text/plain; charset=utf-8";
    std::string body;
    bool is_event_stream = false;  // The Hystrix events follow.
};

// What the admin listener answers.
class Pages {
public:
    Pages(Subject& subject, const Recent& recent, const std::uint64_t& drops)
        : subject_{subject}, recent_{recent}, drops_{drops} {}

    // As host_for_matching() gives them.
    void allow_hosts(std::vector<std::string> hosts);
    Page answer(const http::RequestHead& head) const;

private:
    bool is_ours(std::string_view authority) const;

    Subject& subject_;
    const Recent& recent_;
    const std::uint64_t& drops_;
    std::vector<std::string> hosts_;
};

}  // namespace gatehouse::admin
