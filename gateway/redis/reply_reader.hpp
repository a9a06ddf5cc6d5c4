#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory/pinned.hpp"
#include "base/result.hpp"

struct redisReader;
struct redisReadTask;

namespace gatehouse::redis {

// A value of RESP2.
struct Reply {
    enum class Type : std::uint8_t { nil, integer, status, error, string, array };

    Type type = Type::nil;
    std::int64_t integer = 0;
    std::string text;  // Of a status, an error or a string.
    std::vector<Reply> elements;
};

// Reads the replies of one connection with hiredis. No I/O. It holds at most `max_size` and the last bytes
// fed, whatever lengths the server announces, and allocates nothing for an integer.
class ReplyReader : Pinned {
public:
    static constexpr int max_depth = 7;  // Of arrays in arrays.
    static constexpr const char* not_resp = "it does not speak as Redis does";

    // `max_size` counts a reply's text, and sizeof(Reply) for each of its values.
    explicit ReplyReader(std::size_t max_size);

    // Call next() after each, until it has no reply.
    void feed(std::string_view bytes);
    // Null until a reply is whole. It is valid until the next call. An error is final.
    Result<const Reply*> next();

private:
    static Reply* add(const redisReadTask& task, Reply::Type type, std::string_view text = {});
    static redisReader* make_reader();

    std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
    std::size_t max_size_;
    std::size_t size_ = 0;  // Of what has been read of the next reply.
    Reply reply_;
};

}  // namespace gatehouse::redis
