#pragma once

// A plugin whose hooks run scripts. The one for on_request is in the request's header LABEL-request, or else
// in the key `request` of its `config`; likewise `response` and `end`. `create` is for its constructor.

#include "gatehouse/plugin.hpp"
#include "script.hpp"

namespace puppet {

class Puppet {
public:
    struct State {
        std::string note;
        size_t request_bytes = 0;
        size_t response_bytes = 0;
        std::optional<gatehouse::Counter> freed;

        ~State() {
            if (freed) freed->add();
        }
    };

    explicit Puppet(gatehouse::Config& config);
    ~Puppet();

    void on_request(gatehouse::Request& request);
    void on_response(gatehouse::Response& response);
    void on_end(gatehouse::Ending& ending);

private:
    template <typename Hook>
    void run(Hook& hook, const std::string& name, std::string_view configured);
    template <typename Hook>
    Result run_step(Hook& hook, const Step& step);

    std::string label_;
    std::string request_script_;
    std::string response_script_;
    std::string end_script_;
    std::string created_;
    int index_;
    int64_t count_ = 0;  // Deliberately neither atomic nor locked.
    gatehouse::Counter requests_;
    gatehouse::Counter ends_;
    gatehouse::Counter freed_;
};

}  // namespace puppet
