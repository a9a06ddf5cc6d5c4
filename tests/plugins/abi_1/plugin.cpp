// Does as plugin.c does through the first wrapper, and has the hooks that come later in the table.

#include "gatehouse/plugin.hpp"

class First {
public:
    struct State {
        std::string answer;
    };

    explicit First(gatehouse::Config& config)
        : factor_{config.number("factor", 1)},
          server_{config.text("server", "")},
          ended_{config.counter("ended")} {}

    void on_request(gatehouse::Request& request) {
        const std::string body{request.body(1024)};
        request.sleep(std::chrono::milliseconds{1});
        request.offload([] { gatehouse::log("first ABI offloaded"); });
        const auto fetched = request.fetch({"app", std::string{request.path()}, "POST", {}, body});
        gatehouse::state_of<First>(request).answer =
            std::to_string(fetched.status * factor_) + " " + fetched.body;
        request.remove_header("x-secret");
    }
    void on_response(gatehouse::Response& response) {
        response.respond(201, gatehouse::state_of<First>(response).answer, {{"x-abi", "1"}});
    }
    void on_end(gatehouse::Ending& /*ending*/) { ended_.add(); }

    void choose_server(gatehouse::Servers& servers) { choose_first(servers, "first ABI chose"); }
    void filter_servers(gatehouse::Servers& servers) { choose_first(servers, "first ABI filtered"); }
    void check_health(gatehouse::Servers& /*servers*/) { gatehouse::log("first ABI checked"); }
    void list_servers(gatehouse::ServerList& list) { list.add_server(server_); }

private:
    static void choose_first(gatehouse::Servers& servers, std::string_view note) {
        gatehouse::log(note);
        if (servers.size() > 0) servers.choose(0);
    }

    int64_t factor_;
    std::string server_;
    gatehouse::Counter ended_;
};

GATEHOUSE_PLUGIN(First)
