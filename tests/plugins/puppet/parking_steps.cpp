// Steps that park, block or use other threads. A latch is a file, which the test makes to open it.

#include <unistd.h>

#include <thread>

#include "steps.hpp"

namespace puppet {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds poll_interval{5};
constexpr int most_polls = 12000;

template <typename Pause>
void wait_at(const std::string& latch, Pause pause) {
    gatehouse::log("waiting at " + latch);
    for (int polls = 0; polls < most_polls && access(latch.c_str(), F_OK) != 0; ++polls) pause();
}

void park_at(gatehouse::Call& call, const std::string& latch) {
    wait_at(latch, [&] { call.sleep(poll_interval); });
}

// SERVICE TARGET METHOD BODY HEADER VALUE TIMEOUT MAX_BODY, of which the last six may be left out.
gatehouse::Fetch fetch_of(const Step& step) {
    gatehouse::Fetch fetch{step.text(1), step.text(2), step.text(3)};
    fetch.body = step.text(4);
    if (!step.text(5).empty()) fetch.headers.emplace_back(step.text(5), step.text(6));
    fetch.timeout = milliseconds{step.number(7)};
    fetch.max_body = step.size(8);
    return fetch;
}

std::string describe(const gatehouse::Fetched& fetched) {
    std::string text = std::to_string(fetched.status) + " " + fetched.body + fetched.error;
    for (const auto& [name, value] : fetched.headers)
        if (name == "x-note") text += " " + value;
    return text;
}

// COUNT, and then as for one fetch. Each target gets its index at the end.
std::string fetch_many(gatehouse::Call& call, const Step& step) {
    std::vector<gatehouse::Fetch> fetches(step.size(1), fetch_of(step.from(1)));
    for (size_t index = 0; index < fetches.size(); ++index) fetches[index].target += std::to_string(index);
    std::string results;
    for (const auto& fetched : call.fetch_all(fetches)) append_result(results, describe(fetched));
    return results;
}

std::string rethrow_after(gatehouse::Call& call, const std::string& text, const Step& meanwhile) {
    try {
        try {
            throw std::runtime_error{text};
        } catch (...) {
            perform_parking(call, meanwhile);
            throw;
        }
    } catch (const std::runtime_error& error) {
        return error.what();
    }
}

// Parks in a destructor while an exception is in flight, and tells how many were afterwards.
std::string unwind_through(gatehouse::Call& call, const std::string& latch) {
    struct Parker {
        gatehouse::Call& call;
        const std::string& latch;
        int& uncaught;

        ~Parker() {
            park_at(call, latch);
            uncaught = std::uncaught_exceptions();
        }
    };
    int uncaught = -1;
    try {
        const Parker parker{call, latch, uncaught};
        throw std::runtime_error{"unwinding"};
    } catch (const std::runtime_error&) {
        return std::to_string(uncaught);
    }
}

[[gnu::noinline]] std::string park_on_a_deep_stack(gatehouse::Call& call) {
    constexpr size_t depth = 400 << 10;
    constexpr size_t page = 4096;
    volatile char filler[depth];
    for (size_t index = 0; index < depth; index += page) filler[index] = 1;
    call.sleep(milliseconds{1});
    size_t kept = 0;
    for (size_t index = 0; index < depth; index += page) kept += filler[index] == 1 ? page : 0;
    return std::to_string(kept);
}

void log_from_a_foreign_thread() {
    std::thread{[context = gatehouse::Context{}] {
        gatehouse::log("foreign before");
        {
            const gatehouse::Context::Scope scope{context};
            gatehouse::log("foreign inside");
        }
        gatehouse::log("foreign after");
    }}.join();
}

// Says when offloaded work has let go of its data.
struct Cargo {
    Step step;

    explicit Cargo(Step carried) : step{std::move(carried)} {}
    ~Cargo() { gatehouse::log("cargo released"); }
};

}  // namespace

Result perform_parking(gatehouse::Call& call, const Step& step) {
    if (step.is("fetch")) return describe(call.fetch(fetch_of(step)));
    if (step.is("fetch_all")) return fetch_many(call, step);
    if (step.is("rethrow")) return rethrow_after(call, step.text(1), step.from(2));
    if (step.is("unwind")) return unwind_through(call, step.text(1));
    if (step.is("deep_stack")) return park_on_a_deep_stack(call);
    if (step.is("offload"))
        return call.offload(step.text(1), [work = step.from(2)] { return perform_on_any_thread(work); });

    if (step.is("offload_cargo")) {
        call.offload(step.text(1),
                     [cargo = std::make_shared<Cargo>(step.from(2))] { perform_on_any_thread(cargo->step); });
    } else if (step.is("sleep")) {
        call.sleep(milliseconds{step.number(1)});
    } else if (step.is("park")) {
        park_at(call, step.text(1));
    } else {
        return perform_on_any_thread(step);
    }
    return {};
}

Result perform_on_any_thread(const Step& step) {
    if (step.is("say")) return step.text(1);
    if (step.is("thread")) return std::to_string(gettid());
    if (step.is("exceptions"))
        return std::to_string(std::uncaught_exceptions()) + (std::current_exception() ? " caught" : " none");
    if (step.is("throw")) throw std::runtime_error{step.text(1)};
    if (step.is("throw_number")) throw 7;
    if (step.is("fail")) throw gatehouse::Error{static_cast<gh_status>(step.number(1)), "told to fail"};

    if (step.is("log")) {
        gatehouse::log(step.text(1) + (step.argument_count() > 1 ? " " + step.text(2) : ""));
    } else if (step.is("log_at")) {
        gatehouse::log(static_cast<gatehouse::Level>(step.number(1)), step.text(2));
    } else if (step.is("block")) {
        wait_at(step.text(1), [] { std::this_thread::sleep_for(poll_interval); });
        gatehouse::log("passed " + step.text(1));
    } else if (step.is("foreign")) {
        log_from_a_foreign_thread();
    } else {
        throw std::logic_error{"no such step: " + step.name()};
    }
    return {};
}

}  // namespace puppet
