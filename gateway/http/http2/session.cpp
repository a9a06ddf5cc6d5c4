#include "http/http2/session.hpp"

#include <dlfcn.h>
#include <nghttp2/nghttp2.h>

#include "http/http2/stream.hpp"

namespace gatehouse::http::http2 {
namespace {

// A peer that makes us queue this many frames is not reading them.
constexpr std::size_t max_queued_frames = 20'000;
// In bytes of heads, as they are once expanded. A request itself counts for some.
constexpr std::size_t work_of_a_request = 8_KiB;
constexpr std::size_t max_work_in_a_turn = 64 * work_of_a_request;
constexpr int heads_at_a_time = 8;
// Long enough that a connection in use does not keep giving pages back and asking for them again.
constexpr Duration idle_after = 500ms;

std::string_view view_of(const std::uint8_t* bytes, std::size_t size) {
    return {reinterpret_cast<const char*>(bytes), size};
}

bool ends_stream(const nghttp2_frame& frame) {
    return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
           (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

// From 1.67 nghttp2 counts frames that were under way when their stream was reset as "glitches", and a few
// cancelled downloads end a connection that others share. Clients have the flood guard instead. The option is
// looked up, since the library may be newer than the one that this was built with.
void lift_glitch_limit(nghttp2_option* options) {
    using Setter = void (*)(nghttp2_option*, std::uint64_t burst, std::uint64_t rate);
    if (void* const setter = ::dlsym(RTLD_DEFAULT, "nghttp2_option_set_glitch_rate_limit"))
        reinterpret_cast<Setter>(setter)(options, UINT32_MAX, UINT32_MAX);
}

}  // namespace

// A stream that we have given up is no longer found, and whatever still comes for it is dropped.
struct Session::Callbacks {
    using Event = FloodGuard::Event;

    static Session& session_of(void* user_data) { return *static_cast<Session*>(user_data); }

    static int on_begin_headers(nghttp2_session* native, const nghttp2_frame* frame, void* user_data) {
        Session& session = session_of(user_data);
        session.block_size_ = 0;
        if (frame->hd.type != NGHTTP2_HEADERS) return NGHTTP2_ERR_CALLBACK_FAILURE;
        if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) {
            session.receiving_fields_ = Stream::find(native, frame->hd.stream_id);
            return 0;
        }
        session.receiving_fields_ =
            session.ended_ ? nullptr : session.owner_.on_new_stream(frame->hd.stream_id);
        if (session.receiving_fields_ == nullptr) return NGHTTP2_ERR_CALLBACK_FAILURE;
        nghttp2_session_set_stream_user_data(native, frame->hd.stream_id, session.receiving_fields_);
        return 0;
    }

    static int on_header(nghttp2_session* /*native*/, const nghttp2_frame* /*frame*/,
                         const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                         std::size_t value_size, std::uint8_t flags, void* user_data) {
        // One byte on the wire can stand for kilobytes here.
        Session& session = session_of(user_data);
        session.block_size_ += name_size + value_size + Stream::field_overhead;
        if (session.block_size_ > session.max_block_size_) return NGHTTP2_ERR_CALLBACK_FAILURE;
        if (Stream* const stream = session.receiving_fields_) {
            stream->on_field(view_of(name, name_size), view_of(value, value_size),
                             (flags & NGHTTP2_NV_FLAG_NO_INDEX) != 0);
        }
        return 0;
    }

    static int on_data(nghttp2_session* native, std::uint8_t /*flags*/, std::int32_t id,
                       const std::uint8_t* data, std::size_t size, void* user_data) {
        nghttp2_session_consume_connection(native, size);
        Stream* const stream = Stream::find(native, id);
        if (stream == nullptr || size == 0) return 0;
        session_of(user_data).guard_.note(Event::data_received);
        stream->on_data(view_of(data, size));
        return 0;
    }

    static int on_frame(nghttp2_session* native, const nghttp2_frame* frame, void* user_data) {
        Session& session = session_of(user_data);
        Owner& owner = session.owner_;
        if (frame->hd.type == NGHTTP2_SETTINGS && (frame->hd.flags & NGHTTP2_FLAG_ACK) == 0)
            owner.on_settings();
        if (frame->hd.type == NGHTTP2_GOAWAY) owner.on_goaway(frame->goaway.error_code);
        Stream* const stream = Stream::find(native, frame->hd.stream_id);
        if (stream == nullptr) return 0;
        if (frame->hd.type == NGHTTP2_HEADERS) {
            if (session.role_ == Role::server)
                session.loop_.work_in_this_turn() += work_of_a_request + session.block_size_;
            stream->on_field_block_end(ends_stream(*frame));
        }
        if (frame->hd.type == NGHTTP2_RST_STREAM) stream->on_reset_by_peer();
        if (ends_stream(*frame)) stream->on_end();
        return 0;
    }

    static int on_frame_sent(nghttp2_session* native, const nghttp2_frame* frame, void* user_data) {
        Session& session = session_of(user_data);
        if (frame->hd.type == NGHTTP2_DATA) session.guard_.note(Event::data_sent);
        if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
            session.has_faulted_peer_ = true;
        Stream* const stream = Stream::find(native, frame->hd.stream_id);
        if (stream != nullptr && frame->hd.type == NGHTTP2_HEADERS) stream->on_head_sent();
        if (stream != nullptr && ends_stream(*frame)) stream->on_end_sent();
        return 0;
    }

    static int send_data(nghttp2_session* native, nghttp2_frame* frame, const std::uint8_t* frame_header,
                         std::size_t size, nghttp2_data_source* /*source*/, void* user_data) {
        constexpr std::size_t frame_header_size = 9;
        Stream* const stream = Stream::find(native, frame->hd.stream_id);
        if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        net::Connection& socket = session_of(user_data).socket_;
        socket.output().append(view_of(frame_header, frame_header_size));
        stream->move_data_to(socket.output(), size);
        return socket.has_room_for_bulk() ? 0 : NGHTTP2_ERR_PAUSE;
    }

    static int on_stream_close(nghttp2_session* native, std::int32_t id, std::uint32_t error,
                               void* /*user_data*/) {
        if (Stream* const stream = Stream::find(native, id)) stream->on_closed(error);
        return 0;
    }

    static const nghttp2_session_callbacks* all() {
        static const nghttp2_session_callbacks* const callbacks = [] {
            nghttp2_session_callbacks* table = nullptr;
            if (nghttp2_session_callbacks_new(&table) != 0) throw std::bad_alloc{};

            nghttp2_session_callbacks_set_on_begin_headers_callback(table, on_begin_headers);
            nghttp2_session_callbacks_set_on_header_callback(table, on_header);
            nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, on_data);
            nghttp2_session_callbacks_set_on_frame_recv_callback(table, on_frame);
            nghttp2_session_callbacks_set_on_frame_send_callback(table, on_frame_sent);
            nghttp2_session_callbacks_set_send_data_callback(table, send_data);
            nghttp2_session_callbacks_set_on_stream_close_callback(table, on_stream_close);
            return table;
        }();
        return callbacks;
    }

    static const nghttp2_option* options() {
        static const nghttp2_option* const options = [] {
            nghttp2_option* made = nullptr;
            if (nghttp2_option_new(&made) != 0) throw std::bad_alloc{};
            nghttp2_option_set_no_auto_window_update(made, 1);
            nghttp2_option_set_no_http_messaging(made, 1);  // MessageChecker does that.
            nghttp2_option_set_no_closed_streams(made, 1);  // FrameScanner remembers enough of them.
            nghttp2_option_set_max_send_header_block_length(made,
                                                            2_MiB);  // Heads are bounded where they enter.
            // No request leaves before the backend has said how many it takes, and of what kind.
            nghttp2_option_set_peer_max_concurrent_streams(made, 0);
#ifdef GATEHOUSE_NGHTTP2_HAS_FLOOD_LIMITS
            // The flood guard covers both, without cutting off slow links or clients that often cancel.
            nghttp2_option_set_max_continuations(made, SIZE_MAX);
            nghttp2_option_set_stream_reset_rate_limit(made, UINT32_MAX, UINT32_MAX);
#endif
            lift_glitch_limit(made);
            return made;
        }();
        return options;
    }
};

Session::Session(net::Loop& loop, net::Connection& socket, Owner& owner, Role role, Settings settings)
    : loop_{loop},
      socket_{socket},
      owner_{owner},
      max_block_size_{settings.max_head_size + 1_MiB},
      role_{role} {
    const auto make = role == Role::server ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
    if (make(&native_, Callbacks::all(), this, Callbacks::options(), memory_.native()) != 0)
        throw std::bad_alloc{};
    memory_.note_session_made();

    const auto entries = std::to_array<nghttp2_settings_entry>({
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, settings.max_streams},
        role == Role::server ? nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1}
                             : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, settings.stream_window},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, static_cast<std::uint32_t>(settings.max_head_size)},
    });
    nghttp2_submit_settings(native_, NGHTTP2_FLAG_NONE, entries.data(), entries.size());
    nghttp2_session_set_local_window_size(native_, NGHTTP2_FLAG_NONE, 0, open_window);
    flush_soon();
}

Session::~Session() {
    nghttp2_session_del(native_);
}

void Session::receive(std::string_view bytes) {
    if (ended_) return;
    if (postponed_.empty()) {
        do {
            receive_some(bytes, loop_.work_in_this_turn() < max_work_in_a_turn ? heads_at_a_time : 1);
        } while (!bytes.empty() && !ended_ && loop_.work_in_this_turn() < max_work_in_a_turn);
    }
    postpone(bytes);
}

void Session::postpone(std::string_view bytes) {
    if (bytes.empty() || ended_) return;
    postponed_ += bytes;
    postponed_charge_.set(postponed_.size());
    socket_.pause_input();
    loop_.defer_burst(receive_postponed_);
}

void Session::receive_postponed() {
    if (ended_) return;
    std::string_view rest = postponed_;
    receive_some(rest, heads_at_a_time);
    postponed_.erase(0, postponed_.size() - rest.size());
    if (ended_) return;
    if (!postponed_.empty()) return loop_.defer_burst(receive_postponed_);
    postponed_.shrink_to_fit();
    postponed_charge_.set(0);
    socket_.resume_input();
}

void Session::receive_some(std::string_view& bytes, int max_heads) {
    flush_soon();
    const auto error = parse_some(bytes, max_heads);
    has_faulted_peer_ = has_faulted_peer_ || error;
    if (error) end_with(*error);
}

// The error that is to end the session, if any.
std::optional<std::uint32_t> Session::parse_some(std::string_view& bytes, int max_heads) {
    const bool is_guarded = role_ == Role::server;
    const auto frames =
        is_guarded ? scanner_.take(bytes, max_heads) : FrameScanner::Frames{std::exchange(bytes, {})};
    if (is_guarded) guard_.note_frames(frames.count, loop_.now());
    const auto result = nghttp2_session_mem_recv(
        native_, reinterpret_cast<const std::uint8_t*>(frames.bytes.data()), frames.bytes.size());
    if (result == NGHTTP2_ERR_BAD_CLIENT_MAGIC) return NGHTTP2_PROTOCOL_ERROR;
    if (result < 0 || (is_guarded && guard_.is_spent()) ||
        nghttp2_session_get_outbound_queue_size(native_) > max_queued_frames)
        return NGHTTP2_ENHANCE_YOUR_CALM;
    if (frames.ends_on_a_closed_stream) return NGHTTP2_STREAM_CLOSED;
    return std::nullopt;
}

std::vector<Stream*> Session::streams() {
    std::vector<Stream*> all;
    for (Stream& stream : streams_) all.push_back(&stream);
    return all;
}

bool Session::have_all_final_heads() const {
    return std::all_of(streams_.rbegin(), streams_.rend(), std::mem_fn(&Stream::has_final_head));
}

bool Session::can_open_streams() const {
    // Streams that are opened and not yet submitted need numbers too.
    constexpr std::uint32_t last_id = INT32_MAX - 10'000;
    return !ended_ && nghttp2_session_check_request_allowed(native_) != 0 &&
           nghttp2_session_get_next_stream_id(native_) < last_id;
}

std::uint32_t Session::peer_stream_limit() const {
    return nghttp2_session_get_remote_settings(native_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

bool Session::peer_takes_websockets() const {
    return nghttp2_session_get_remote_settings(native_, NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL) == 1;
}

void Session::on_drained() {
    if (nghttp2_session_want_write(native_) != 0) flush_soon();
}

// Not a PING, for which gRPC servers send clients away.
void Session::ask_for_a_sign_of_life() {
    nghttp2_submit_settings(native_, NGHTTP2_FLAG_NONE, nullptr, 0);
    flush_soon();
}

void Session::announce_shutdown() {
    nghttp2_submit_shutdown_notice(native_);
    flush_soon();
}

void Session::stop_taking_streams() {
    nghttp2_submit_goaway(native_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(native_),
                          NGHTTP2_NO_ERROR, nullptr, 0);
    flush_soon();
}

void Session::terminate() {
    end_with(NGHTTP2_NO_ERROR);
}

void Session::end_with(std::uint32_t error) {
    nghttp2_session_terminate_session(native_, error);
    flush();
    end();
}

void Session::abort_streams(Failure why) {
    ended_ = true;
    while (!streams_.empty()) streams_.front().on_session_lost(why);
}

void Session::flush() {
    while (!ended_ && !socket_.is_congested()) {
        const std::uint8_t* bytes = nullptr;
        const auto size = nghttp2_session_mem_send(native_, &bytes);
        if (size < 0) return end();
        if (size == 0) break;
        socket_.output().append(view_of(bytes, static_cast<std::size_t>(size)));
    }
    if (nghttp2_session_want_read(native_) == 0 && nghttp2_session_want_write(native_) == 0) end();
    if (stream_count_ == 0) idle_timer_.start(idle_after);
}

void Session::release_idle_memory() {
    if (!ended_ && stream_count_ == 0 && nghttp2_session_want_write(native_) == 0)
        memory_.release_idle_pages();
}

void Session::end() {
    if (!std::exchange(ended_, true)) owner_.on_session_end();
}

}  // namespace gatehouse::http::http2
