#include "route/mirror.hpp"

namespace gatehouse::route {

Mirror Mirror::parse(config::Section section, discovery::Catalog& services) {
    Mirror mirror;
    if (const auto service =
            section.require({"service", "The service that gets the copies"}, R"("orders-next")"))
        mirror.server_set = services.server_set_of(*service);
    section.read({"percent", "The share of requests to copy"}, mirror.percent, {0, 100});
    section.read_size({"max_body", "A larger request is not copied"}, mirror.max_body, {0, 64_MiB});
    section.read({"max_concurrent", "The most copies in progress"}, mirror.max_concurrent, {1, 100'000});
    section.read({"timeout", "How long a copy may take"}, mirror.timeout);
    return mirror;
}

void Mirror::open_account(const std::string& route, filters::SharedState& shared) {
    account = std::make_shared<Account>();
    account->stats = shared.filter_stats.find_or_make("mirror " + route, route, "mirror");
}

}  // namespace gatehouse::route
