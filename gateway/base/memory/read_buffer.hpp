#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <span>

#include "base/memory/pinned.hpp"

namespace gatehouse {

// What one read from a socket fills. It is written once, and it stays on its thread.
class ReadBuffer : public boost::intrusive_ref_counter<ReadBuffer, boost::thread_unsafe_counter>, Pinned {
public:
    // Each is a read, and a TLS record that the read before it began.
    static constexpr std::size_t usual_size = 65536 + 16384;
    static constexpr std::size_t large_size = 262144 + 16384;

    // `size` is large_size at most.
    static boost::intrusive_ptr<ReadBuffer> with_room_for(std::size_t size);
    // By all of this thread's.
    static std::size_t bytes_in_use();

    virtual ~ReadBuffer();

    const std::span<char> bytes;
    std::size_t filled = 0;

protected:
    explicit ReadBuffer(std::span<char> storage);
};

}  // namespace gatehouse
