#include "proxy/mirror.hpp"

#include "base/random.hpp"

namespace gatehouse::proxy {

Mirror Mirror::parse(config::Section section, discovery::Catalog& services) {
    Mirror mirror;
    if (const auto service = section.require("service", R"("orders-next")"))
        mirror.lane = services.lane_of(*service);
    section.read("percent", mirror.percent, {0, 100});
    section.read_size("max_body", mirror.max_body, {0, 64_MiB});
    section.read("max_concurrent", mirror.max_concurrent, {1, 100'000});
    section.read("timeout", mirror.timeout);
    section.reject_unknown_keys();
    return mirror;
}

void Mirror::open_account(const std::string& route, filters::Host& host) {
    account = std::make_shared<Account>();
    account->tally = host.tallies.find_or_make("mirror " + route, route, "mirror");
}

std::unique_ptr<Reflection> Reflection::of(const http::RequestHead& head, const Mirror& mirror,
                                           const Workshop& workshop) {
    if (head.is_websocket || random_number() % 100 >= mirror.percent) return nullptr;
    if (mirror.account->in_progress++ < mirror.max_concurrent)
        return std::unique_ptr<Reflection>{new Reflection{head, mirror, workshop}};
    --mirror.account->in_progress;
    mirror.account->tally->count("dropped");
    return nullptr;
}

Reflection::Reflection(const http::RequestHead& head, Mirror mirror, const Workshop& workshop)
    : mirror_{std::move(mirror)}, workshop_{workshop}, request_{head.deep_copy()} {
    http::Headers& headers = request_.head.headers;
    for (const http::Token token : {http::Token::content_length, http::Token::expect, http::Token::trailer})
        headers.remove(token);
    headers.set(Mirror::mark, "true");
}

Reflection::~Reflection() {
    --mirror_.account->in_progress;
    mirror_.account->tally->count(outcome_);
}

bool Reflection::take(std::string_view chunk) {
    if (request_.body.size() + chunk.size() > mirror_.max_body) return false;
    request_.body += chunk;
    return true;
}

void Reflection::send(std::unique_ptr<Reflection> whole) {
    Reflection& self = *whole.release();
    const Workshop& workshop = self.workshop_;
    workshop.under_way.push_back(self);
    self.fetch_.emplace(workshop.loop, workshop.pools, self.mirror_.lane->balancer(workshop.worker),
                        std::move(self.request_), upstream::ServiceFetch::Bounds{self.mirror_.timeout, 0},
                        random_number(), [&self](const Result<http::Fetch::Response>& answer) {
                            self.outcome_ =
                                answer ? filters::Outcome{"answered"} : filters::Outcome{"failed"};
                            self.workshop_.loop.dispose(self);
                        });
}

}  // namespace gatehouse::proxy
