#include "puppet.hpp"

#include <thread>

#include "steps.hpp"

namespace puppet {
namespace {

// Tests patch the digit in the built file, to have other code without another build.
const volatile char edition[] = "puppet edition 1";

std::atomic<int> global_count{0};

}  // namespace

Puppet::Puppet(gatehouse::Config& config)
    : label_{config.text("label", "puppet")},
      request_script_{config.text("request", "")},
      response_script_{config.text("response", "")},
      end_script_{config.text("end", "")},
      index_{config.instance()},
      requests_{config.counter("requests")},
      ends_{config.counter("ends")},
      freed_{config.counter("freed")} {
    const std::string script = config.text("create", "");
    for (const auto text : split(script, ';')) append_result(created_, perform(config, Step{text, created_}));
    gatehouse::log("created " + label_ + " " + std::to_string(index_));
}

Puppet::~Puppet() {
    gatehouse::log("destroyed " + label_ + " " + std::to_string(index_));
}

void Puppet::on_request(gatehouse::Request& request) {
    requests_.add();
    gatehouse::state_of<Puppet>(request).freed = freed_;
    run(request, "request", request_script_);
}

void Puppet::on_response(gatehouse::Response& response) {
    run(response, "response", response_script_);
}

void Puppet::on_end(gatehouse::Ending& ending) {
    ends_.add();
    run(ending, "end", end_script_);
}

template <typename Hook>
void Puppet::run(Hook& hook, const std::string& name, std::string_view configured) {
    const std::string_view script = hook.request_header(label_ + "-" + name).value_or(configured);
    std::string results;
    for (const auto text : split(script, ';')) append_result(results, run_step(hook, Step{text, results}));
}

template <typename Hook>
Result Puppet::run_step(Hook& hook, const Step& step) {
    if (step.is("try")) {
        try {
            return run_step(hook, step.from(1)).value_or("ok");
        } catch (const gatehouse::Error& error) {
            return "error " + std::to_string(error.status());
        }
    }
    if (step.is("once")) return count_++ == 0 ? run_step(hook, step.from(1)) : Result{};
    if (step.is("created")) return created_;
    if (step.is("instance")) return std::to_string(index_);
    if (step.is("edition")) return std::string(1, edition[sizeof edition - 2]);
    if (step.is("count_globally")) return std::to_string(++global_count);
    if (step.is("count")) {
        // Leaves a second thread room to lose an update.
        const int64_t before = count_;
        std::this_thread::yield();
        count_ = before + 1;
        return std::to_string(count_);
    }
    if (step.is("recall")) return gatehouse::state_of<Puppet>(hook).note;
    if (!step.is("remember")) return perform(hook, step);
    gatehouse::state_of<Puppet>(hook).note = step.text(1);
    return {};
}

}  // namespace puppet
