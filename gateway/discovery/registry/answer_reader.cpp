#include "discovery/registry/answer_reader.hpp"

namespace gatehouse::discovery {

std::optional<Error> AnswerReader::on_head(const http::ResponseHead& head) {
    is_wanted_ = head.status == 200;
    const http::Field* const encoding = head.headers.find("content-encoding");
    if (encoding != nullptr && equal_ignoring_case(encoding->value, "gzip")) gunzip_.emplace();
    return std::nullopt;
}

Result<http::Flow> AnswerReader::on_body(std::string_view chunk) {
    if (!is_wanted_) return http::Flow::go;
    unread_ += chunk;
    loop_.yield(read_some_);
    return http::Flow::pause;
}

void AnswerReader::read_some() {
    constexpr std::size_t text_in_a_turn = 64_KiB;
    std::vector<char> room(gunzip_ ? text_in_a_turn : 0);
    std::string_view rest = unread_;
    const Result<std::string_view> text =
        gunzip_ ? gunzip_->unpack(rest, room) : rest.substr(0, text_in_a_turn);
    const std::optional<Error> error = text ? parser_.write(*text) : text.error();
    unread_.erase(0, gunzip_ ? unread_.size() - rest.size() : text_in_a_turn);
    const bool has_more =
        !error && (gunzip_ ? !gunzip_->has_ended() && text->size() == room.size() : !unread_.empty());
    if (has_more) return loop_.yield(read_some_);
    const auto on_caught_up = on_caught_up_;
    on_caught_up(error);
}

Result<ParsedAnswer> AnswerReader::finish() {
    if (!is_wanted_) return ParsedAnswer{};
    if (gunzip_ && !gunzip_->has_ended()) return Error{Gunzip::damaged};
    return parser_.finish();
}

}  // namespace gatehouse::discovery
