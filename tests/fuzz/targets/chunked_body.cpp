// The input is a chunked body, and whatever follows it. It also serves as data to be written in chunks.

#include "http1_checks.hpp"

namespace gatehouse::fuzz {
namespace {

const http::http1::Envelope chunked{.framing = {http::http1::Framing::Kind::chunked},
                                    .connection_fields = "close, x-private"};

std::string_view take_line(std::string_view& bytes) {
    const std::size_t end = bytes.find("\r\n");
    require(end != std::string_view::npos, "every line of framing ends in CRLF");
    const std::string_view line = bytes.substr(0, end);
    require(!could_break_a_line(line), "framing holds no stray CR, LF or NUL");
    bytes.remove_prefix(end + 2);
    return line;
}

// A second decoder, which goes by lines as many servers do. Where two disagree, a request can be smuggled.
std::string decode_by_lines(std::string_view& bytes) {
    std::string data;
    while (true) {
        const std::string_view line = take_line(bytes);
        const auto size = parse_digits<std::uint64_t>(line.substr(0, line.find_first_of("; \t")), 16);
        require(size && *size <= bytes.size(), "a size is hex digits alone, and its data follows");
        if (*size == 0) break;
        data += bytes.substr(0, *size);
        bytes.remove_prefix(*size);
        require(take_line(bytes).empty(), "CRLF follows a chunk's data");
    }
    for (std::string_view line = take_line(bytes); !line.empty(); line = take_line(bytes))
        require(has_any_of(line, ":") && !is_blank(line.front()), "a trailer is one field on one line");
    return data;
}

void require_round_trip(const Body& body) {
    http::http1::Writer writer;
    ByteQueue out;
    writer.response_head(out, {.status = 200, .has_body = true}, {}, true);
    out.clear();
    const std::string written = finish_message(writer, out, body);

    Wire wire{written};
    require_equal(read_body(wire, chunked, roomy_limits).account(), body.account(),
                  "a written body parses back equal");
    require(wire.unread() == 0, "nothing is written after the end");
    Wire cut{std::string_view{written}.substr(0, written.size() - 1)};
    require(!read_body(cut, chunked, roomy_limits).is_complete(), "a truncated body never looks complete");
}

}  // namespace

void check_input(std::string_view input) {
    require_alike_however_split(input, [](Wire& wire) {
        const Body body = read_body(wire, chunked, tight_limits);
        return body.account() + (body.is_complete() ? std::to_string(wire.unread()) : "");
    });
    require_round_trip({http::http1::BodyReader::Status::complete, std::string{input}});

    Wire wire{input};
    const Body body = read_body(wire, chunked, tight_limits);
    if (!body.is_complete()) return;
    require_equal(body.data, decode_by_lines(input), "another decoder finds the same data");
    require(wire.unread() == input.size(), "another decoder finds the same end");
    require_round_trip(body);
}

}  // namespace gatehouse::fuzz
