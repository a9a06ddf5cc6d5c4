#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "discovery/source.hpp"
#include "http/fetch.hpp"
#include "http/uri.hpp"

namespace gatehouse::discovery {

// Asks one of a registry's nodes, staying with the one that works and going round the others when it fails.
// A node's trouble is logged when it begins, changes or ends, not on every call. One call at a time.
class RegistryClient : Pinned {
public:
    struct Call {
        std::string path;  // Below a node's URL.
        // Takes a 200 answer's body, or says what is wrong with it, which fails the node.
        std::function<std::optional<Error>(const std::string& body)> accept;
        std::function<void(bool succeeded)> on_done;
    };

    RegistryClient(Context& context, std::string name, const std::vector<http::Url>& urls);

    void get(Call call);

private:
    struct Node {
        Node(Context& context, http::Url where, net::Task& on_resolved);

        http::Url url;
        Subject::Subscription<HostName> host;
        std::shared_ptr<http::Origin> origin;
        std::string trouble;
    };

    void ask_current_node();
    void on_answer(const Result<http::Fetch::Response>& answer);

    Context& context_;
    std::string name_;
    net::Task ask_{[this] { ask_current_node(); }};
    std::list<Node> nodes_;  // The current one first.

    std::optional<Call> call_;
    std::size_t untried_nodes_ = 0;
    std::optional<http::Fetch> fetch_;
};

// urls = ["http://user:password@host:8761/eureka/"]
std::vector<http::Url> parse_registry_urls(config::Section& section, std::string_view example);

}  // namespace gatehouse::discovery
