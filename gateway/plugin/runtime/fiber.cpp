#include "plugin/runtime/fiber.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <atomic>
#include <boost/context/detail/fcontext.hpp>
#include <utility>

// The sanitizers must be told of each switch, which Boost's own fiber class leaves no place for.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define WITH_ASAN(statement) statement
#else
#define WITH_ASAN(statement)
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define WITH_TSAN(statement) statement
#else
#define WITH_TSAN(statement)
#endif

namespace gatehouse::plugin {
namespace {

using boost::context::detail::jump_fcontext;

// Only the pages that are touched take memory. The guard is wide enough for a large frame not to skip it.
// The sanitizer pads every variable in a frame.
constexpr std::size_t stack_size = 512 * 1024 WITH_ASAN(*2);
constexpr std::size_t guard_size = 64 * 1024;

std::atomic<std::size_t> fibers_in_process{0};

}  // namespace

std::unique_ptr<Fiber> Fiber::make() {
    void* const memory = ++fibers_in_process > max_in_process
                             ? MAP_FAILED
                             : ::mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) {
        --fibers_in_process;
        return nullptr;
    }
    std::unique_ptr<Fiber> fiber{new Fiber{static_cast<std::byte*>(memory)}};
    return ::mprotect(memory, guard_size, PROT_NONE) == 0 ? std::move(fiber) : nullptr;
}

Fiber::Fiber(std::byte* memory)
    : memory_{memory},
      other_side_{
          boost::context::detail::make_fcontext(memory + guard_size + stack_size, stack_size, enter)} {
    WITH_TSAN(thread_state_ = __tsan_create_fiber(0));
}

Fiber::~Fiber() {
    WITH_TSAN(__tsan_destroy_fiber(thread_state_));
    WITH_ASAN(__asan_unpoison_memory_region(memory_, guard_size + stack_size));
    ::munmap(memory_, guard_size + stack_size);
    --fibers_in_process;
}

bool Fiber::resume() {
    auto& of_thread = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
    std::swap(of_thread, exceptions_);
    WITH_ASAN(void* callers_fake_stack = nullptr);
    WITH_ASAN(__sanitizer_start_switch_fiber(&callers_fake_stack, memory_ + guard_size, stack_size));
    WITH_TSAN(__tsan_switch_to_fiber(std::exchange(thread_state_, __tsan_get_current_fiber()), 0));
    other_side_ = jump_fcontext(other_side_, this).fctx;
    WITH_ASAN(__sanitizer_finish_switch_fiber(callers_fake_stack, nullptr, nullptr));
    std::swap(of_thread, exceptions_);
    return work_ == nullptr;
}

void Fiber::suspend() {
    WITH_ASAN(__sanitizer_start_switch_fiber(&fake_stack_, caller_stack_, caller_stack_size_));
    WITH_TSAN(__tsan_switch_to_fiber(std::exchange(thread_state_, __tsan_get_current_fiber()), 0));
    other_side_ = jump_fcontext(other_side_, nullptr).fctx;
    note_arrival_on_own_stack();
}

void Fiber::enter(boost::context::detail::transfer_t from) {
    Fiber& fiber = *static_cast<Fiber*>(from.data);
    fiber.other_side_ = from.fctx;
    fiber.note_arrival_on_own_stack();
    for (;;) {
        fiber.work_(fiber.argument_);
        fiber.work_ = nullptr;
        fiber.suspend();
    }
}

void Fiber::note_arrival_on_own_stack() {
    WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack_, &caller_stack_, &caller_stack_size_));
}

}  // namespace gatehouse::plugin
