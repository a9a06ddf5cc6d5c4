// The input is the frames of one message. Its first byte chooses the kind of message, and each later line is
// one of:
//
//   name=value   a field; in both, the byte 1 stands for a line feed
//   .  or  !     the end of a block of fields, without or with the end of the stream
//   +N or $N     N bytes of data, likewise
//
// MessageChecker must accept and refuse exactly the frames that nghttp2's own checks do.

#include <nghttp2/nghttp2.h>

#include <memory>
#include <vector>

#include "checks.hpp"
#include "http/http2/message_checker.hpp"

namespace gatehouse::fuzz {
namespace {

using http::http2::MessageChecker;
using Kind = MessageChecker::Kind;
using Fields = std::vector<std::pair<std::string, std::string>>;

std::uint8_t* bytes_of(std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

std::vector<nghttp2_nv> list_of(const Fields& fields) {
    std::vector<nghttp2_nv> list;
    for (const auto& [name, value] : fields)
        list.push_back({bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
    return list;
}

// A session that has the checks on, and is about to receive a message on stream 1.
class Reference {
public:
    explicit Reference(Kind kind) {
        nghttp2_session_callbacks* callbacks = nullptr;
        nghttp2_session_callbacks_new(&callbacks);
        nghttp2_session_callbacks_set_on_frame_recv_callback(
            callbacks, [](nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, void* self) {
                static_cast<Reference*>(self)->has_accepted_ = true;
                return 0;
            });
        (kind == Kind::request ? nghttp2_session_server_new : nghttp2_session_client_new)(&session_,
                                                                                          callbacks, this);
        nghttp2_session_callbacks_del(callbacks);
        nghttp2_hd_deflate_new(&encoder_, 4096);

        const nghttp2_settings_entry websockets{NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1};
        nghttp2_submit_settings(session_, 0, &websockets, 1);
        if (kind == Kind::request) receive(NGHTTP2_CLIENT_MAGIC);
        accepts(NGHTTP2_SETTINGS, 0, 0, "");
        if (kind != Kind::request)
            send_request(kind == Kind::response           ? "GET"
                         : kind == Kind::response_to_head ? "HEAD"
                                                          : "CONNECT");
    }
    Reference(const Reference&) = delete;
    Reference& operator=(const Reference&) = delete;
    ~Reference() {
        nghttp2_hd_deflate_del(encoder_);
        nghttp2_session_del(session_);
    }

    bool accepts_fields(const Fields& fields, bool ends_stream) {
        const std::vector<nghttp2_nv> list = list_of(fields);
        std::string block(nghttp2_hd_deflate_bound(encoder_, list.data(), list.size()), '\0');
        block.resize(static_cast<std::size_t>(
            nghttp2_hd_deflate_hd(encoder_, bytes_of(block), block.size(), list.data(), list.size())));
        return accepts(NGHTTP2_HEADERS,
                       NGHTTP2_FLAG_END_HEADERS | (ends_stream ? NGHTTP2_FLAG_END_STREAM : 0), 1, block);
    }
    bool accepts_data(std::size_t size, bool ends_stream) {
        return accepts(NGHTTP2_DATA, ends_stream ? NGHTTP2_FLAG_END_STREAM : 0, 1, std::string(size, 'x'));
    }

private:
    void send_request(const char* method) {
        const Fields fields{{":method", method}};
        nghttp2_submit_headers(session_, 0, -1, nullptr, list_of(fields).data(), 1, nullptr);
        const std::uint8_t* sent = nullptr;
        while (nghttp2_session_mem_send(session_, &sent) > 0) continue;
    }
    bool accepts(int type, int flags, char stream, const std::string& payload) {
        has_accepted_ = false;
        receive(std::string{0, static_cast<char>(payload.size() / 256), static_cast<char>(payload.size()),
                            static_cast<char>(type), static_cast<char>(flags), 0, 0, 0, stream} +
                payload);
        return has_accepted_;
    }
    void receive(std::string_view bytes) {
        nghttp2_session_mem_recv(session_, bytes_of(bytes), bytes.size());
    }

    nghttp2_session* session_ = nullptr;
    nghttp2_hd_deflater* encoder_ = nullptr;
    bool has_accepted_ = false;
};

bool accepts_fields(MessageChecker& checker, const Fields& fields, bool ends_stream) {
    const auto accepts = [&](const auto& field) {
        const auto& [name, value] = field;
        return name.starts_with(':') ? checker.take_pseudo_field(name, value)
                                     : checker.take_field(name, value, http::token_of(name));
    };
    return std::ranges::all_of(fields, accepts) && checker.take_block_end(ends_stream);
}

std::string with_line_feeds(std::string_view text) {
    std::string changed{text};
    std::ranges::replace(changed, '\1', '\n');
    return changed;
}

}  // namespace

void check_input(std::string_view input) {
    if (input.empty() || input.size() > 8000) return;  // Each block is to fit one frame.
    const auto kind = static_cast<Kind>(input.front() & 3);
    input.remove_prefix(1);
    Reference reference{kind};
    MessageChecker checker;
    checker.expect(kind);

    std::vector<Fields> blocks(1);
    for (bool goes_on = true; goes_on && !input.empty();) {
        std::string_view line = take_until(input, '\n');
        const bool ends_stream = line == "!" || line.starts_with('$');
        if (line == "." || line == "!") {
            goes_on = accepts_fields(checker, blocks.back(), ends_stream);
            require(goes_on == reference.accepts_fields(blocks.back(), ends_stream),
                    "fields are judged alike");
            blocks.emplace_back();
        } else if (line.starts_with('+') || line.starts_with('$')) {
            if (blocks.size() == 1) return;  // The session refuses data on a stream that has not begun.
            const std::size_t size = parse_digits<std::uint8_t>(line.substr(1)).value_or(0);
            goes_on = (size == 0 || checker.take_data(size)) && (!ends_stream || checker.take_end());
            require(goes_on == reference.accepts_data(size, ends_stream), "data is judged alike");
        } else {
            // Only nghttp2 takes a status below 100, and ignores the length of a CONNECT's refusal.
            const bool is_refusal = line.starts_with(":status=") && line >= ":status=3";
            if (line.starts_with(":status=0") || (kind == Kind::response_to_connect && is_refusal)) return;
            const std::string name = with_line_feeds(take_until(line, '='));
            blocks.back().emplace_back(name, with_line_feeds(line));
        }
        goes_on = goes_on && !ends_stream;
    }
}

}  // namespace gatehouse::fuzz
