#pragma once

#include <functional>

#include "base/failure.hpp"
#include "net/loop/timer.hpp"

namespace gatehouse::proxy {

// An upstream request's `response_timeout`, which is used up by all of its phases, and `attempt_timeout`.
class Timeouts : Pinned {
public:
    enum class Phase : bool { queued, attempt };

    Timeouts(net::TimerWheel& wheel, Duration for_response, Duration for_attempt,
             std::function<void(Failure)> on_expiry)
        : wheel_{wheel}, left_{for_response}, for_attempt_{for_attempt}, on_expiry_{std::move(on_expiry)} {}

    // Ends the phase before, and runs.
    void begin(Phase phase) {
        end_phase();
        phase_ = phase;
        run();
    }
    void end_phase() {
        if (timer_.is_running()) left_ -= wheel_.now() - running_since_;
        timer_.stop();
    }
    // The phase's time starts over at the next run().
    void pause() { timer_.stop(); }
    void run() {
        if (timer_.is_running()) return;
        running_since_ = wheel_.now();
        timer_.start(is_attempt_shorter() ? for_attempt_ : left_);
    }

    // As of the end of the last phase.
    Duration left() const { return left_; }

private:
    bool is_attempt_shorter() const { return phase_ == Phase::attempt && for_attempt_ < left_; }
    void expire() {
        const Failure why = is_attempt_shorter() ? Failure::attempt_timeout : Failure::response_timeout;
        left_ -= wheel_.now() - running_since_;
        on_expiry_(why);
    }

    net::TimerWheel& wheel_;
    Duration left_;
    Duration for_attempt_;
    std::function<void(Failure)> on_expiry_;
    Phase phase_ = Phase::attempt;
    TimePoint running_since_;
    net::Timer timer_{wheel_, [this] { expire(); }};
};

}  // namespace gatehouse::proxy
