#include "base/memory/read_buffer.hpp"

#include <cstdlib>

#include "base/memory/recycled.hpp"

namespace gatehouse {
namespace {

constinit thread_local std::size_t read_buffer_bytes = 0;

template <std::size_t size>
struct SizedReadBuffer final : ReadBuffer, Recycled<SizedReadBuffer<size>> {
    SizedReadBuffer() : ReadBuffer{{storage, size}} {}

    char storage[size];
};

}  // namespace

boost::intrusive_ptr<ReadBuffer> ReadBuffer::with_room_for(std::size_t size) {
    if (size <= usual_size) return new SizedReadBuffer<usual_size>;
    if (size > large_size) std::abort();
    return new SizedReadBuffer<large_size>;
}

std::size_t ReadBuffer::bytes_in_use() {
    return read_buffer_bytes;
}

ReadBuffer::ReadBuffer(std::span<char> storage) : bytes{storage} {
    read_buffer_bytes += bytes.size();
}

ReadBuffer::~ReadBuffer() {
    read_buffer_bytes -= bytes.size();
}

}  // namespace gatehouse
