#include "redis/reply_reader.hpp"

#include <hiredis/hiredis.h>

#include <new>

#include "config/units.hpp"

namespace gatehouse::redis {

ReplyReader::ReplyReader(std::size_t max_size)
    : reader_{make_reader(), redisReaderFree}, max_size_{max_size} {
    if (!reader_) throw std::bad_alloc{};
    reader_->privdata = this;
}

// hiredis's own functions would allocate as many elements as an array announces. Returning null fails the
// reader, which is how the types of RESP3 are refused: no connection asks for them.
redisReader* ReplyReader::make_reader() {
    using enum Reply::Type;
    static redisReplyObjectFunctions functions {
        .createString = [](const redisReadTask* task, char* text, std::size_t size) -> void* {
            if (task->type == REDIS_REPLY_STATUS) return add(*task, status, {text, size});
            if (task->type == REDIS_REPLY_ERROR) return add(*task, error, {text, size});
            return task->type == REDIS_REPLY_STRING ? add(*task, string, {text, size}) : nullptr;
        },
        .createArray = [](const redisReadTask* task, auto /*size*/) -> void* {
            int depth = 0;
            for (const redisReadTask* each = task; each != nullptr; each = each->parent) ++depth;
            return task->type == REDIS_REPLY_ARRAY && depth <= max_depth ? add(*task, array) : nullptr;
        },
        .createInteger = [](const redisReadTask* task, long long number) -> void* {
            Reply* const reply = add(*task, integer);
            if (reply != nullptr) reply->integer = number;
            return reply;
        },
#if HIREDIS_MAJOR >= 1
        .createDouble = [](auto... /*value*/) -> void* { return nullptr; },
#endif
        .createNil = [](const redisReadTask* task) -> void* { return add(*task, nil); },
#if HIREDIS_MAJOR >= 1
        .createBool = [](auto... /*value*/) -> void* { return nullptr; },
#endif
        .freeObject = [](void* /*reply*/) {}
    };
    return redisReaderCreateWithFunctions(&functions);
}

// An array grows only once its last element is whole, so the pointers that hiredis holds stay valid.
Reply* ReplyReader::add(const redisReadTask& task, Reply::Type type, std::string_view text) {
    ReplyReader& self = *static_cast<ReplyReader*>(task.privdata);
    self.size_ += sizeof(Reply) + text.size();
    if (self.size_ > self.max_size_) return nullptr;
    Reply& reply =
        task.parent == nullptr ? self.reply_ : static_cast<Reply*>(task.parent->obj)->elements.emplace_back();
    reply = {.type = type, .text = std::string{text}};
    return &reply;
}

void ReplyReader::feed(std::string_view bytes) {
    redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

Result<const Reply*> ReplyReader::next() {
    void* whole = nullptr;
    const bool is_valid = size_ <= max_size_ && redisReaderGetReply(reader_.get(), &whole) == REDIS_OK;
    if (whole != nullptr) {
        size_ = 0;
        return &reply_;
    }
    if (const std::size_t held = size_ + reader_->len - reader_->pos; is_valid && held > max_size_)
        size_ = held;
    if (size_ > max_size_) return Error{"its answer is larger than " + config::format_size(max_size_)};
    if (!is_valid) return Error{not_resp};
    return nullptr;
}

}  // namespace gatehouse::redis
