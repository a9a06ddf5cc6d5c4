#pragma once

#include <cstddef>
#include <memory>

#include "base/memory/pinned.hpp"

namespace boost::context::detail {
struct transfer_t;
}

namespace gatehouse::plugin {

// A stack on which work can stop in the middle and go on later. It stays on one thread, and is used for one
// piece of work after another. It must not be destroyed in the middle of one.
class Fiber : Pinned {
public:
    static constexpr std::size_t max_in_process = 8192;
    using Work = void (*)(void* argument);

    // Null if there are too many, or memory has run out.
    static std::unique_ptr<Fiber> make();
    ~Fiber();

    // Its next resume() begins this.
    void give(Work work, void* argument) {
        work_ = work;
        argument_ = argument;
    }
    // Runs until it suspends or the work ends, and returns whether that has ended.
    bool resume();
    // From within the work.
    void suspend();

private:
    // What the C++ runtime keeps for each thread about exceptions that are being handled.
    struct ExceptionState {
        void* caught = nullptr;
        unsigned uncaught = 0;
    };

    explicit Fiber(std::byte* memory);
    static void enter(boost::context::detail::transfer_t from);
    void note_arrival_on_own_stack();

    std::byte* memory_;
    void* other_side_;
    Work work_ = nullptr;
    void* argument_ = nullptr;
    ExceptionState exceptions_;

    // For the sanitizers.
    [[maybe_unused]] const void* caller_stack_ = nullptr;
    [[maybe_unused]] std::size_t caller_stack_size_ = 0;
    [[maybe_unused]] void* fake_stack_ = nullptr;
    [[maybe_unused]] void* thread_state_ = nullptr;
};

}  // namespace gatehouse::plugin
