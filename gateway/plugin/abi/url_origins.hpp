#pragma once

#include <map>

#include "http/client/origin.hpp"
#include "http/message/uri.hpp"
#include "plugin/runtime/runtime.hpp"

namespace gatehouse::plugin {

// Where one thread's fetches of URLs go. The control thread looks names up; an expired answer is used while
// that is under way.
class UrlOrigins : Pinned {
public:
    UrlOrigins(net::Loop& loop, Runtime& runtime) : loop_{loop}, runtime_{runtime} {}

    // Null if it is not known yet, and then `retry` is run when it may be. A name that does not resolve has
    // an origin without addresses.
    std::shared_ptr<http::Origin> find(const http::Url& url, net::Task& retry);

private:
    struct Entry {
        std::shared_ptr<http::Origin> origin;
        TimePoint next_lookup;
        TimePoint last_use;
        LinkedList<net::Task> waiting;
    };

    void make_room();
    void take(const std::string& key, std::shared_ptr<http::Origin> origin, Duration good_for);

    net::Loop& loop_;
    Runtime& runtime_;
    std::map<std::string, Entry> entries_;
};

}  // namespace gatehouse::plugin
