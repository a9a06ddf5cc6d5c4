#pragma once

#include <optional>

#include "http/client/fetch.hpp"
#include "upstream/health_settings.hpp"
#include "upstream/server.hpp"

namespace gatehouse::upstream {

struct Problem {
    std::string what;
    TimePoint when;
};

// Asks one server again and again whether it is healthy, and notes that in its state. On the control thread.
class HealthCheck : Pinned {
public:
    struct Tools {
        net::Loop& loop;
        http::Pools& pools;
        net::Task& on_first_result;
        TimePoint next_first_check;  // A large registry's checks must not all come at once.
    };

    HealthCheck(Tools& tools, std::string service) : tools_{tools}, service_{std::move(service)} {}

    // Starts it, or has it go on with what has changed.
    void watch(std::shared_ptr<const Server> server, const HealthSettings& settings);
    const std::optional<Problem>& last_problem() const { return last_problem_; }
    bool has_result() const { return has_result_; }

private:
    void ask();
    void note(const std::optional<Error>& problem);

    Tools& tools_;
    std::string service_;
    std::shared_ptr<const Server> server_;
    HealthSettings settings_;
    std::shared_ptr<http::Origin> origin_;  // Its own, so that checks take no room in the server's pool.
    std::shared_ptr<void> question_;
    net::Timer next_{tools_.loop.timers(), [this] { ask(); }};
    std::optional<Problem> last_problem_;
    int contrary_results_ = 0;
    bool has_result_ = false;
};

}  // namespace gatehouse::upstream
