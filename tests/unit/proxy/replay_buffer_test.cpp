#include "proxy/replay_buffer.hpp"

#include "catch.hpp"
#include "http/recording_sink.hpp"

namespace gatehouse::proxy {
namespace {

struct WithReplayBuffer {
    WithReplayBuffer() {
        first.after_head();
        second.after_head();
    }
    void begin(http::RecordedLink& reader, std::size_t max_kept) {
        attachment = nullptr;
        attachment = buffer.attach(reader, max_kept);
        buffer.resume();
    }

    http::RecordedLink first;
    http::RecordedLink second;
    ReplayBuffer buffer;
    ReplayBuffer::Attachment attachment;
};

TEST_CASE_METHOD(WithReplayBuffer, "a body is held until a reader is ready, however small the replay limit") {
    buffer.append({"abc"});
    attachment = buffer.attach(first, 0);
    buffer.append({"def"});
    CHECK(first.sink.seen.empty());
    CHECK_FALSE(buffer.waits_for_client());
    buffer.resume();
    CHECK(first.sink.seen == "abcdef");
    CHECK(buffer.waits_for_client());
    CHECK_FALSE(buffer.is_whole());
}

TEST_CASE_METHOD(WithReplayBuffer, "a reader's pause reaches the client, and resuming repeats nothing") {
    begin(first, 100);
    first.sink.flow = http::Flow::pause;
    buffer.append({"abc"});
    CHECK_FALSE(buffer.waits_for_client());
    buffer.resume();
    CHECK(buffer.waits_for_client());
    CHECK(first.sink.seen == "abc");
}

TEST_CASE_METHOD(WithReplayBuffer, "the next reader gets the whole body, with its trailers") {
    begin(first, 100);
    buffer.append({"abc"});
    attachment = nullptr;
    buffer.append({"def"});
    buffer.end(http::headers_of({{"x-sum", "1"}}));
    begin(second, 100);
    CHECK(first.sink.seen == "abc");
    CHECK(second.sink.seen == "abcdef<end " + text_of(http::headers_of({{"x-sum", "1"}})) + ">");
}

TEST_CASE_METHOD(WithReplayBuffer,
                 "a body can be replayed up to exactly its limit, or until told otherwise") {
    begin(first, 3);
    buffer.append({"abc"});
    CHECK(buffer.is_whole());
    SECTION("one more byte") {
        buffer.append({"d"});
    }
    SECTION("told otherwise") {
        buffer.stop_keeping();
    }
    begin(second, 100);
    CHECK(attachment == nullptr);
    CHECK(second.sink.seen.empty());
}

TEST_CASE_METHOD(WithReplayBuffer, "a body has one reader at a time") {
    begin(first, 100);
    CHECK(buffer.attach(second, 100) == nullptr);
    buffer.append({"abc"});
    CHECK(first.sink.seen == "abc");
}

TEST_CASE_METHOD(WithReplayBuffer, "a reader may let go from within the call that gives it a held body") {
    const std::string body(2 * ByteQueue::block_size, 'a');
    buffer.append({body});
    buffer.end({});
    first.sink.during_call = [&] { attachment = nullptr; };
    begin(first, 0);
    CHECK(first.sink.seen.size() == ByteQueue::block_size);
    begin(second, 0);
    CHECK(second.sink.seen == body + "<end>");
}

TEST_CASE_METHOD(WithReplayBuffer, "a large chunk is kept and replayed without a copy") {
    const auto read = ReadBuffer::with_room_for(40'005);
    buffer.append({{read->bytes.data() + 5, 40'000}, read.get()});
    ByteQueue output;
    struct Keeper final : http::RequestSink {
        explicit Keeper(ByteQueue& own) : queue{own} {}
        http::Flow head(http::RequestHead& /*head*/) override { return http::Flow::go; }
        http::Flow body(const Chunk& chunk) override { return queue.keep(chunk), http::Flow::go; }
        void end(const http::Headers& /*trailers*/) override {}
        void resume() override {}
        void abort(Failure /*why*/) override {}
        ByteQueue& queue;
    } keeper{output};
    first.attach(keeper);
    begin(first.after_head(), 0);

    CHECK(output.front().data() == read->bytes.data() + 5);
    CHECK(read->use_count() == 2);
    output.append("more");
    output.drop(40'000);
    CHECK(read->use_count() == 1);
    CHECK(output.front() == "more");
}

}  // namespace
}  // namespace gatehouse::proxy
