// A plugin in all four roles about servers.

#include <sstream>

#include "gatehouse/plugin.hpp"

class Fleet {
public:
    explicit Fleet(gatehouse::Config& config)
        : registry_{config.text("registry", "")}, rule_{config.text("rule", "heaviest")} {}

    // The registry answers /SERVICE with lines of "ADDRESS WEIGHT ZONE LANE".
    void list_servers(gatehouse::ServerList& list) {
        gatehouse::log("listing " + std::string{list.service()});
        const auto fetched = list.fetch({.target = registry_ + "/" + std::string{list.service()}});
        std::istringstream lines{fetched.body};
        std::string address;
        std::string zone;
        std::string lane;
        for (int weight = 0; lines >> address >> weight >> zone >> lane;)
            list.add_server(address, weight, zone, {{"lane", lane}});
        if (!fetched.ok()) throw std::runtime_error{"the registry failed"};
    }

    void filter_servers(gatehouse::Servers& servers) {
        gatehouse::log("filtering " + std::string{servers.service()});
        for (size_t index = 0; index < servers.size(); ++index) {
            const auto lane = servers.metadata(index, "lane");
            if (lane == "broken") throw std::runtime_error{"a broken lane"};
            if (lane != "closed") servers.choose(index);
        }
    }

    void check_health(gatehouse::Servers& servers) {
        gatehouse::log("checking " + std::string{servers.service()});
        if (!servers.fetch({.target = "http://" + std::string{servers.address()} + "/health"}).ok())
            throw std::runtime_error{"not healthy"};
    }

    void choose_server(gatehouse::Servers& servers) {
        if (rule_ == "throw") throw std::runtime_error{"no idea"};
        if (rule_ == "park") servers.sleep(std::chrono::milliseconds{1});
        if (rule_ == "beyond") servers.choose(servers.size());
        if (rule_ == "hash") servers.choose(servers.caller_hash() % servers.size());
        if (rule_ == "heaviest") choose_heaviest(servers);
    }

private:
    static void choose_heaviest(gatehouse::Servers& servers) {
        size_t best = 0;
        for (size_t index = 0; index < servers.size(); ++index) {
            std::ostringstream line;
            line << "offered " << servers.service() << ' ' << servers.address(index)
                 << " weight=" << servers.weight(index) << " zone=" << servers.zone(index)
                 << " lane=" << servers.metadata(index, "lane").value_or("absent")
                 << " load=" << servers.load(index);
            gatehouse::log(line.str());
            if (servers.weight(index) > servers.weight(best)) best = index;
        }
        servers.choose(best);
    }

    std::string registry_;
    std::string rule_;
};

GATEHOUSE_PLUGIN(Fleet)
