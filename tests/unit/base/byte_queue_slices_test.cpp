#include "base/memory/byte_queue.hpp"
#include "catch.hpp"

namespace gatehouse {
namespace {

boost::intrusive_ptr<ReadBuffer> buffer_filled_with(std::size_t size) {
    auto buffer = ReadBuffer::with_room_for(size);
    buffer->filled = size;
    std::ranges::fill(buffer->bytes, 'x');
    return buffer;
}

Chunk frame_of(ReadBuffer& buffer, std::size_t index) {
    return {{&buffer.bytes[index * 16384], 16384}, &buffer};
}

TEST_CASE("the frames of a large read pass from queue to queue without a copy") {
    const auto buffer = buffer_filled_with(65536);
    ByteQueue stream;
    ByteQueue connection;
    stream.keep(frame_of(*buffer, 0));
    stream.keep(frame_of(*buffer, 1));
    stream.move_to(connection, stream.size());
    CHECK(connection.size() == 32768);
    CHECK(connection.front().data() == buffer->bytes.data());
    connection.clear();
    CHECK(buffer->use_count() == 1);
}

TEST_CASE("a queue holds one buffer at most for frames, and none of a small read") {
    const auto small = buffer_filled_with(16384);
    const auto first = buffer_filled_with(65536);
    const auto second = buffer_filled_with(65536);
    ByteQueue queue;
    for (const auto& buffer : {small, first, second}) queue.keep(frame_of(*buffer, 0));
    CHECK((small->use_count() == 1 && first->use_count() == 2 && second->use_count() == 1));
    queue.drop(32768);
    queue.keep(frame_of(*second, 1));
    CHECK((first->use_count() == 1 && second->use_count() == 2));
}

TEST_CASE("a thread no longer holds little once a few large reads are stuck, as they are or copied") {
    const bool is_copied = GENERATE(false, true);
    ByteQueue stuck;
    for (int reads = 0; ByteQueue::thread_holds_little(); ++reads) {
        REQUIRE(reads < 4);
        const auto buffer = buffer_filled_with(262144);
        stuck.keep({{buffer->bytes.data(), buffer->filled}, is_copied ? nullptr : buffer.get()});
    }
    stuck.clear();
    CHECK(ByteQueue::thread_holds_little());
}

}  // namespace
}  // namespace gatehouse
