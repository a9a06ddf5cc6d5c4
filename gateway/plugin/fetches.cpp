#include "plugin/fetches.hpp"

#include <list>

#include "base/base64.hpp"
#include "filters/body.hpp"
#include "filters/messages.hpp"
#include "http/syntax.hpp"
#include "plugin/station.hpp"
#include "routing/key.hpp"
#include "upstream/service_fetch.hpp"

namespace gatehouse::plugin {
namespace {

using http::Fetch;

constexpr std::size_t most_fetches_at_once = 64;

// One fetch, checked and copied.
struct Errand {
    Fetch::Request request;
    upstream::ServiceFetch::Bounds bounds;
    std::shared_ptr<upstream::Lane> service;
    http::Url url;  // Without a service.
};

Refused read_destination(const gh_fetch& fetch, const Plugin& plugin, Errand& errand) {
    const std::string_view method = fetch.method.size == 0 ? "GET" : view_of(fetch.method);
    if (!http::is_token(method) || method == "CONNECT")
        return Refusal{GH_INVALID, "that is not a method to fetch with"};
    std::string target{view_of(fetch.target)};
    if (fetch.service.size > 0) {
        errand.service = plugin.neighbourhood->find_service(view_of(fetch.service));
        if (!errand.service) return no_such_service;
    } else {
        const std::size_t path_start =
            std::min(target.find_first_of("/?#", target.find("//") + 2), target.size());
        auto url = http::Url::parse(std::string_view{target}.substr(0, path_start));
        if (!url)
            return Refusal{GH_INVALID,
                           R"(without a service, a fetch needs a URL such as "http://host/path")"};
        errand.url = std::move(*url);
        target.erase(0, path_start);
        if (!target.starts_with('/')) target.insert(0, "/");
    }
    if (!target.starts_with('/') || !http::is_target(target))
        return Refusal{
            GH_INVALID,
            R"(a fetch's path starts with "/", and has no spaces, fragment or unescaped non-ASCII letters)"};
    errand.request = Fetch::Request::to(method, errand.url.authority, target);
    return std::nullopt;
}

Refused read_headers(const gh_fetch& fetch, const filters::Messages* messages, Errand& errand) {
    http::RequestHead& head = errand.request.head;
    Arena& arena = head.headers.arena();
    for (const gh_header& header : std::span{fetch.headers, fetch.header_count}) {
        const std::string_view name = view_of(header.name);
        const std::string_view value = trim(view_of(header.value));
        if (http::token_of(name) == http::Token::host && http::parse_authority(value)) {
            head.authority = arena.copy(value);
            continue;
        }
        if (const Refused refused = check_header(name, value)) return refused;
        head.headers.add(arena.copy(name), arena.copy(value));
    }
    if (!errand.url.credentials.empty())
        head.headers.set("authorization", arena.join({"Basic ", base64(errand.url.credentials)}));
    const auto is_about_trace = [](const http::Field& field) { return http::is_trace_context(field.token); };
    if (messages != nullptr && std::ranges::none_of(head.headers, is_about_trace))
        http::add_trace_fields(head.headers, messages->trace, messages->tracing);
    return std::nullopt;
}

Result<Errand, Refusal> read_errand(const gh_fetch& fetch, const Job& job) {
    constexpr std::size_t size_in_version_1 = offsetof(gh_fetch, response_body) + sizeof(gh_text);
    if (fetch.size < size_in_version_1) return Refusal{GH_INVALID, "a gh_fetch needs its size"};
    Errand errand{
        .bounds = {fetch.timeout_ms > 0 ? duration_of(fetch.timeout_ms) : forever,
                   fetch.max_body == 0 ? 1_MiB : std::min(fetch.max_body, filters::Body::most_collected)}};
    if (const Refused refused = read_destination(fetch, job.order().plugin, errand)) return *refused;
    if (const Refused refused = read_headers(fetch, job.order().scene.messages(), errand)) return *refused;
    errand.request.body = view_of(fetch.body);
    return errand;
}

// One errand under way, and then its result.
class Outing : Pinned {
public:
    Outing(Job& job, Errand errand, std::size_t& unfinished)
        : job_{job}, errand_{std::move(errand)}, unfinished_{unfinished} {}

    void start() {
        timeout_.start(errand_.bounds.timeout);
        if (errand_.service) return ask_service();
        ask_url();
    }

    void fill_in(gh_fetch& fetch) {
        for (const http::Field& field : response_.head.headers)
            headers_.push_back(
                {text_of(response_.head.headers.arena().copy(lower_case(field.name))), text_of(field.value)});
        fetch.status = response_.head.status;
        fetch.error = text_of(error_);
        fetch.response_headers = headers_.data();
        fetch.response_header_count = headers_.size();
        fetch.response_body = text_of(response_.body);
    }

private:
    void ask_service() {
        Station& station = job_.station();
        const upstream::Lane& lane = *errand_.service;
        const auto list = station.worker ? nullptr
                          : lane.list()  ? lane.list()
                                         : std::make_shared<const upstream::ServerList>(
                                              upstream::Servers{}, upstream::ServiceSettings{});
        auto balancer =
            station.worker ? lane.balancer(*station.worker) : std::make_shared<upstream::Balancer>(list, 0);
        const filters::Messages* const messages = job_.order().scene.messages();
        const std::uint64_t key =
            messages == nullptr
                ? 0
                : routing::hash_of_caller(balancer->list().settings().hash_key, messages->request);
        under_way_ = std::make_shared<upstream::ServiceFetch>(station.loop, station.pools,
                                                              std::move(balancer), std::move(errand_.request),
                                                              errand_.bounds, key, on_result());
    }

    void ask_url() {
        Station& station = job_.station();
        if (auto origin = station.origins.find(errand_.url, on_resolved_)) {
            under_way_ = std::make_shared<Fetch>(
                station.loop, station.pools, std::move(origin), std::move(errand_.request),
                Fetch::Bounds{errand_.bounds.timeout, errand_.bounds.max_body}, on_result());
        }
    }

    Fetch::Callback on_result() {
        return [this](Result<Fetch::Response> result) { finish(std::move(result)); };
    }

    void finish(Result<Fetch::Response> result) {
        under_way_.reset();
        timeout_.stop();
        on_resolved_.unlink();
        if (result) response_ = std::move(*result);
        if (!result) error_ = result.error().message;
        if (--unfinished_ == 0) job_.wake();
    }

    Job& job_;
    Errand errand_;
    std::size_t& unfinished_;
    net::Task on_resolved_{[this] { ask_url(); }};
    net::Timer timeout_{job_.station().loop.timers(), [this] { finish(Error{"it did not answer in time"}); }};
    std::shared_ptr<void> under_way_;
    Fetch::Response response_;
    std::string error_;
    std::vector<gh_header> headers_;
};

}  // namespace

Refused fetch_all(Job& job, std::span<gh_fetch* const> fetches) {
    if (fetches.size() > most_fetches_at_once)
        return Refusal{GH_INVALID, "at most 64 fetches can be made at once"};
    if (fetches.empty()) return std::nullopt;
    std::size_t unfinished = fetches.size();
    const auto outings = std::make_shared<std::list<Outing>>();
    for (const gh_fetch* const fetch : fetches) {
        auto errand = read_errand(*fetch, job);
        if (!errand) return errand.error();
        outings->emplace_back(job, std::move(*errand), unfinished);
    }

    job.station().loop.update_clock();
    for (Outing& outing : *outings) outing.start();
    if (const Refused refused = job.park()) return refused;
    auto next = fetches.begin();
    for (Outing& outing : *outings) outing.fill_in(**next++);
    job.keep(outings);
    return std::nullopt;
}

}  // namespace gatehouse::plugin
