#pragma once

#include "base/gzip.hpp"
#include "discovery/registry/answer_parser.hpp"
#include "http/client/fetch.hpp"

namespace gatehouse::discovery {

// Unpacks and parses the body of one answer with status 200, a little in each turn, however well it was
// packed. Any other body is dropped.
class AnswerReader final : public http::Fetch::Reader, Pinned {
public:
    // `on_caught_up` is called from the loop once it has read all that it was given, or has failed. It may
    // destroy the reader.
    AnswerReader(net::Loop& loop, AnswerFormat format, std::size_t known_instances,
                 std::function<void(std::optional<Error>)> on_caught_up)
        : loop_{loop}, parser_{std::move(format), known_instances}, on_caught_up_{std::move(on_caught_up)} {}

    bool is_reading() const { return read_some_.is_linked(); }
    // Once the body has ended and it has caught up.
    Result<ParsedAnswer> finish();

private:
    std::optional<Error> on_head(const http::ResponseHead& head) override;
    Result<http::Flow> on_body(std::string_view chunk) override;
    void read_some();

    net::Loop& loop_;
    AnswerParser parser_;
    std::function<void(std::optional<Error>)> on_caught_up_;
    std::optional<Gunzip> gunzip_;
    std::string unread_;
    net::Task read_some_{[this] { read_some(); }};
    bool is_wanted_ = false;
};

}  // namespace gatehouse::discovery
