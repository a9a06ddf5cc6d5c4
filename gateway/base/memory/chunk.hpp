#pragma once

#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <string_view>

#include "base/memory/recycled.hpp"

namespace gatehouse {

// What one read from a socket fills. It is not written again while anybody else holds it, and it stays on its
// thread.
struct ReadBuffer final : boost::intrusive_ref_counter<ReadBuffer, boost::thread_unsafe_counter>,
                          Recycled<ReadBuffer> {
    static constexpr std::size_t size = 81920;

    std::size_t filled = 0;
    std::array<char, size> bytes;
};

// Some bytes of a body. They are valid during the call that is given them, and afterwards for whoever holds
// their buffer, as a ByteQueue does.
struct Chunk {
    Chunk(std::string_view own_bytes, ReadBuffer* within = nullptr) : bytes{own_bytes}, buffer{within} {}

    operator std::string_view() const { return bytes; }
    const char* data() const { return bytes.data(); }
    std::size_t size() const { return bytes.size(); }
    bool empty() const { return bytes.empty(); }

    std::string_view bytes;
    ReadBuffer* buffer;  // Null if they can only be copied.
};

}  // namespace gatehouse
