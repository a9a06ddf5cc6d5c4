#include "http/http1/block_reader.hpp"

#include <utility>

namespace gatehouse::http::http1 {
namespace {

// The first line feed from `at` on that ends an empty line or lacks its carriage return, or else the size.
std::size_t find_last_line_feed(std::string_view text, std::size_t at) {
    using bytes::Sixteen;
    const auto is_last = [&](std::size_t index) {
        return text[index] == '\n' && (index < 2 || text[index - 1] != '\r' || text[index - 2] == '\n');
    };
    for (; at < std::min<std::size_t>(2, text.size()); ++at) {
        if (is_last(at)) return at;
    }
    const std::size_t last = text.size() - sizeof(Sixteen);
    for (; text.size() >= 2 + sizeof(Sixteen) && at < text.size(); at += sizeof(Sixteen)) {
        at = std::min(at, last);
        const auto before = [&](std::size_t distance) {
            return bytes::load<Sixteen>(text.data() + at - distance);
        };
        const unsigned found =
            bytes::bits_of((before(0) == '\n') & ((before(1) != '\r') | (before(2) == '\n')));
        if (found != 0) return at + static_cast<std::size_t>(std::countr_zero(found));
    }
    while (at < text.size() && !is_last(at)) ++at;
    return std::min(at, text.size());
}

}  // namespace

BlockReader::Status BlockReader::read(std::string_view& input, std::size_t max_size, Arena& arena,
                                      std::string_view& block) {
    const std::size_t held = partial_.size();
    const std::string_view allowed = input.substr(0, max_size - std::min(held, max_size));
    const std::string_view text = held == 0 ? allowed : std::string_view{partial_ += allowed};

    if (const std::size_t end = find_last_line_feed(text, held); end < text.size()) {
        if (end == 0 || text[end - 1] != '\r') return Status::bare_line_feed;
        block = arena.copy(text.substr(0, end - 1));
        input.remove_prefix(end + 1 - held);
        if (held > 0) std::string{}.swap(partial_);
        return Status::complete;
    }
    if (allowed.size() < input.size())
        return text.find('\n') == std::string_view::npos ? Status::first_line_too_long : Status::too_large;
    if (held == 0) partial_ = input;
    input = {};
    return Status::incomplete;
}

}  // namespace gatehouse::http::http1
