#include "http/http1/block_reader.hpp"

#include <utility>

namespace gatehouse::http::http1 {

BlockReader::Status BlockReader::read(std::string_view& input, std::size_t max_size, Arena& arena,
                                      std::string_view& block) {
    const std::size_t held = partial_.size();
    const std::string_view allowed = input.substr(0, max_size - std::min(held, max_size));

    for (std::size_t at = allowed.find('\n'); at != std::string_view::npos; at = allowed.find('\n', at + 1)) {
        const bool follows_return = at > 0 ? allowed[at - 1] == '\r' : partial_.ends_with('\r');
        if (!follows_return) return Status::bare_line_feed;
        const std::size_t line_end = held + at + 1;
        if (line_end - line_start_ > 2) {
            line_start_ = line_end;
            continue;
        }
        block = arena.join({partial_, allowed.substr(0, at)}).substr(0, std::exchange(line_start_, 0));
        input.remove_prefix(at + 1);
        std::string{}.swap(partial_);
        return Status::complete;
    }

    if (allowed.size() < input.size())
        return line_start_ == 0 ? Status::first_line_too_long : Status::too_large;
    partial_ += input;
    input = {};
    return Status::incomplete;
}

}  // namespace gatehouse::http::http1
