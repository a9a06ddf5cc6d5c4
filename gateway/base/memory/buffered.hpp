#pragma once

#include <cstddef>
#include <utility>

#include "base/memory/pinned.hpp"

namespace gatehouse {

// What this thread holds of messages: its ByteQueues, its ReadBuffers, and what is charged below.
std::size_t buffered_bytes();

// Adds memory of another kind to that, for as long as it lives. It stays on its thread.
class BufferCharge : Pinned {
public:
    ~BufferCharge() { set(0); }

    void set(std::size_t size) { total += size - std::exchange(size_, size); }
    std::size_t size() const { return size_; }

private:
    friend std::size_t buffered_bytes();
    static constinit inline thread_local std::size_t total = 0;

    std::size_t size_ = 0;
};

}  // namespace gatehouse
