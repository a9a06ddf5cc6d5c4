#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/result.hpp"

struct z_stream_s;

namespace gatehouse {

// Unpacks gzip piece by piece.
class Gunzip {
public:
    Gunzip();

    // Takes from the front of `compressed` what fits in `room`, and returns the part of that which it has
    // filled. If that is all of it, more may come without more input.
    Result<std::string_view> unpack(std::string_view& compressed, std::span<char> room);
    bool has_ended() const { return has_ended_; }

    static constexpr const char* damaged = "its gzip is damaged or cut short";

private:
    std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
    bool has_ended_ = false;
};

}  // namespace gatehouse
