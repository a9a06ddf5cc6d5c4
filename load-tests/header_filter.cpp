// The plugin whose cost is measured. It is built with a fiber and without.

#include <gatehouse/plugin.hpp>

class HeaderFilter {
public:
    static constexpr bool never_parks = NEVER_PARKS;

    explicit HeaderFilter(gatehouse::Config& config)
        : pause_{config.duration("pause", std::chrono::seconds{0})} {}

    void on_request(gatehouse::Request& request) {
        request.set_header("x-agent", request.header("user-agent").value_or("none"));
        if (pause_.count() > 0) request.sleep(pause_);
    }

private:
    std::chrono::milliseconds pause_;
};

GATEHOUSE_PLUGIN(HeaderFilter)
