#include "discovery/registry_client.hpp"

#include <fmt/core.h>

#include "base/base64.hpp"
#include "config/units.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

constexpr http::Fetch::Bounds bounds{.timeout = 5s, .max_body = 64_MiB};

http::RequestHead make_request(const http::Url& url, std::string_view path) {
    http::RequestHead request{.method = "GET", .authority = url.authority};
    Arena& arena = request.headers.arena();
    request.path = arena.join({url.path, "/", path});
    request.headers.add("accept", "application/json");
    if (!url.credentials.empty())
        request.headers.add("authorization", arena.join({"Basic ", base64(url.credentials)}));
    return request;
}

}  // namespace

RegistryClient::Node::Node(Context& context, http::Url where, net::Task& on_resolved)
    : url{std::move(where)}, host{context.host_name(url.endpoint.host), on_resolved} {}

RegistryClient::RegistryClient(Context& context, std::string name, const std::vector<http::Url>& urls)
    : context_{context}, name_{std::move(name)} {
    for (const http::Url& url : urls) nodes_.emplace_back(context, url, ask_);
}

void RegistryClient::get(Call call) {
    call_ = std::move(call);
    untried_nodes_ = nodes_.size();
    context_.loop.defer(ask_);
}

void RegistryClient::ask_current_node() {
    Node& node = nodes_.front();
    if (!call_ || fetch_ || !node.host->is_known()) return;

    auto addresses = net::with_port(node.host->addresses(), node.url.endpoint.port);
    if (!node.origin || node.origin->addresses != addresses) {
        const http::Transport transport{.tls = node.url.is_secure() ? net::TlsClient::with({}) : nullptr};
        node.origin = std::make_shared<http::Origin>(node.url.endpoint.host, std::move(addresses), transport);
    }
    fetch_.emplace(context_.loop, context_.pools, node.origin, make_request(node.url, call_->path), bounds,
                   [this](const Result<http::Fetch::Response>& answer) { on_answer(answer); });
}

void RegistryClient::on_answer(const Result<http::Fetch::Response>& answer) {
    fetch_.reset();
    const std::optional<Error> error = !answer ? answer.error()
                                       : answer->head.status != 200
                                           ? Error{fmt::format("it answered {}", answer->head.status)}
                                           : call_->accept(answer->body);
    context_.loop.update_clock();

    Node& node = nodes_.front();
    const std::string trouble_before = std::exchange(node.trouble, error ? error->message : "");
    if (node.trouble != trouble_before) {
        if (error) log::warn("registry {}: {} failed: {}", name_, node.url.text(), node.trouble);
        if (!error) log::info("registry {}: {} answers again", name_, node.url.text());
    }

    if (error) nodes_.splice(nodes_.end(), nodes_, nodes_.begin());
    if (error && --untried_nodes_ > 0) return ask_current_node();
    std::exchange(call_, std::nullopt)->on_done(!error);
}

std::vector<http::Url> parse_registry_urls(config::Section& section, std::string_view example) {
    std::vector<http::Url> urls;
    const auto setting = section.require("urls", example);
    if (!setting) return urls;
    for (const config::Setting& item : setting->at_least_one_item()) {
        if (auto url = item.parsed(http::Url::parse)) urls.push_back(std::move(*url));
    }
    return urls;
}

}  // namespace gatehouse::discovery
