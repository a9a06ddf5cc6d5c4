// A server list. It asks a URL, with the service's name added, for addresses: one on each line.
//
//   [plugins.inventory]
//   file = "libinventory.so"
//   config = { url = "http://127.0.0.1:7000/servers/" }
//
//   [services.orders]
//   discovery = { plugin = "inventory", refresh = "5s" }

#include <sstream>

#include <gatehouse/plugin.hpp>

struct Inventory {
    std::string url;

    explicit Inventory(gatehouse::Config& config) : url{config.text("url")} {}

    void list_servers(gatehouse::ServerList& list) const {
        const gatehouse::Fetched answer = list.fetch({.target = url + std::string{list.service()}});
        // Throwing keeps the last good list, where returning would empty it.
        if (answer.status == 0) throw std::runtime_error{answer.error};
        if (!answer.ok()) throw std::runtime_error{"the inventory answered " + std::to_string(answer.status)};

        std::istringstream lines{answer.body};
        for (std::string address; lines >> address;) list.add_server(address);
    }
};

GATEHOUSE_PLUGIN(Inventory)
