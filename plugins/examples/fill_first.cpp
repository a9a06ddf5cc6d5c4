// A balancing rule. It fills each server before it uses the next, so that spare ones can stay idle.
//
//   [plugins.fill_first]
//   file = "libfill_first.so"
//   config = { requests = 10 }
//
//   [services.orders]
//   balance = { plugin = "fill_first" }

#include <gatehouse/plugin.hpp>

struct FillFirst {
    int64_t requests;

    explicit FillFirst(gatehouse::Config& config) : requests{config.number("requests", 10)} {
        if (requests < 1) config.refuse("requests", "must be at least 1");
    }

    // If all are full it chooses none, which leaves the choice to chance.
    void choose_server(gatehouse::Servers& servers) const {
        for (size_t index = 0; index < servers.size(); ++index)
            if (servers.load(index) < requests) return servers.choose(index);
    }
};

GATEHOUSE_PLUGIN(FillFirst)
