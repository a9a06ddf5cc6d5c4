// A handler. It asks the services `users` and `orders` at once, and joins their JSON answers.
//
//   [plugins.gather]
//   file = "libgather.so"
//
//   [routes.overview]
//   path = "/customers/*"
//   handler = "gather"

#include <gatehouse/plugin.hpp>

struct Gather {
    void on_request(gatehouse::Request& request) const {
        using namespace std::chrono_literals;
        const std::string path{request.path()};
        const auto answers = request.fetch_all({
            {.service = "users", .target = path},
            {.service = "orders", .target = path, .timeout = 2s},
        });
        const gatehouse::Fetched& user = answers[0];
        const gatehouse::Fetched& orders = answers[1];

        // The answer is of use without the orders, but not without the user.
        if (!user.ok()) return request.respond(user.status == 404 ? 404 : 502);
        const std::string json =
            R"({"user":)" + user.body + R"(,"orders":)" + (orders.ok() ? orders.body : "null") + "}";
        request.respond(200, json, {{"content-type", "application/json"}});
    }
};

GATEHOUSE_PLUGIN(Gather)
