#pragma once

#include <string_view>

#include "base/memory/read_buffer.hpp"

namespace gatehouse {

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
