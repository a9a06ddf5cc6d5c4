#include "http/http1/writer.hpp"

namespace gatehouse::http::http1 {
namespace {

using Kind = Framing::Kind;

constexpr std::string_view status_line_start = "HTTP/1.1 ";
constexpr std::string_view upgrade_fields = "connection: upgrade\r\nupgrade: websocket\r\n";
constexpr std::string_view chunked_field = "transfer-encoding: chunked\r\n";

[[gnu::always_inline]] inline void write_field(ByteQueue& out, std::string_view name,
                                               std::string_view value) {
    out.append(name, ": ", value, "\r\n");
}

// Trailers that are announced need chunks, even where HTTP/2 also gave a length.
bool needs_chunks(bool has_body, const Headers& headers, Version version) {
    return has_body && version != Version::http1_0 &&
           (!headers.has(Token::content_length) || headers.has(Token::trailer));
}

}  // namespace

void Writer::request_head(ByteQueue& out, const RequestHead& head) {
    out.append(head.method, " ", head.path, head.query, " HTTP/1.1\r\n");
    if (!head.headers.has(Token::host)) write_field(out, "host", head.authority);
    framing_ = head.is_websocket                                             ? Kind::until_close
               : needs_chunks(head.has_body, head.headers, Version::http1_1) ? Kind::chunked
                                                                             : Kind::by_length;
    for (const Field& field : head.headers) {
        if (field.token == Token::content_length && framing_ != Kind::by_length) continue;
        write_field(out, field.name, field.token == Token::host ? head.authority : field.value);
    }
    out.append(head.is_websocket ? upgrade_fields : framing_ == Kind::chunked ? chunked_field : "", "\r\n");
}

bool Writer::response_head(ByteQueue& out, const ResponseHead& head, Request request, bool keep_alive) {
    out.append(status_line_start.substr(std::exchange(began_early_, false) ? 1 : 0),
               Digits{static_cast<std::uint64_t>(head.status)}, " ",
               head.reason.empty() ? usual_reason(head.status) : head.reason, "\r\n");
    const bool is_tunnel = head.status == 101;
    framing_ = !is_tunnel && needs_chunks(head.has_body, head.headers, request.version) ? Kind::chunked
               : head.has_body && !head.headers.has(Token::content_length)              ? Kind::until_close
                                                                                        : Kind::by_length;
    for (const Field& field : head.headers) {
        if (field.token != Token::content_length || framing_ == Kind::by_length)
            write_field(out, field.name, field.value);
    }
    if (head.status < 200) {
        out.append(is_tunnel ? upgrade_fields : "", "\r\n");
        return keep_alive && !is_tunnel;
    }

    if (framing_ != Kind::by_length) {
        out.append(framing_ == Kind::chunked ? chunked_field : "");
    } else if (!request.is_head && status_allows_body(head.status) &&
               !head.headers.has(Token::content_length)) {
        out.append("content-length: 0\r\n");
    }

    keep_alive = keep_alive && !runs_until_close();
    if (!keep_alive) out.append("connection: close\r\n");
    if (keep_alive && request.version == Version::http1_0) out.append("connection: keep-alive\r\n");
    out.append("\r\n");
    return keep_alive;
}

void Writer::begin_response_early(ByteQueue& out) {
    if (!std::exchange(began_early_, true)) out.append(status_line_start.substr(0, 1));
}

void Writer::body(ByteQueue& out, const Chunk& chunk) const {
    if (framing_ == Kind::chunked) out.append(Digits{chunk.size(), 16}, "\r\n");
    out.keep(chunk);
    if (framing_ == Kind::chunked) out.append("\r\n");
}

void Writer::end(ByteQueue& out, const Headers& trailers) const {
    if (framing_ != Kind::chunked) return;
    out.append("0\r\n");
    for (const Field& field : trailers) write_field(out, field.name, field.value);
    out.append("\r\n");
}

}  // namespace gatehouse::http::http1
