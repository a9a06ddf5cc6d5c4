#include "admin/listener.hpp"

#include "admin/hystrix.hpp"

namespace gatehouse::admin {
namespace {

using http::Flow;

constexpr std::size_t max_connections = 64;
constexpr std::size_t max_readers = 5;
constexpr Duration timeout_with_reader = 30s;
constexpr Duration event_period = 500ms;

}  // namespace

// One request. It is answered when it has ended, and disposes of itself.
class Listener::Request final : public net::Disposable,
                                public http::RequestHandler,
                                public ListLink<Request> {
public:
    Request(Listener& listener, http::ResponseSink& client, const net::IpAddress& peer)
        : listener_{listener}, peer_{peer} {
        client_.attach(client);
    }

    void end_unless_admitted() {
        if (!listener_.pages_.access().admits(credentials_)) finish();
    }

    void send_event(const std::string& text) {
        if (is_paused_) {
            ++listener_.drops_;
            return;
        }
        page_.body = text;
        sent_ = 0;
        send_more();
    }

private:
    Flow head(http::RequestHead& request) override {
        credentials_ = Credentials::of(request, peer_);
        page_ = listener_.pages_.answer(request, credentials_);
        if (page_.is_event_stream && listener_.readers_.size() >= max_readers)
            page_ = {.status = 503, .body = "The stream has too many readers\n"};
        http::ResponseHead response = head_for(request.method == "HEAD");
        std::ignore = client_.head(response);
        if (page_.is_event_stream) {
            listener_.readers_.push_back(*this);
            listener_.event_timer_.start(0s);
        }
        // A request without a body ends in this same turn, and its connection can then be kept.
        listener_.loop_.defer(begin_);
        return Flow::go;
    }

    http::ResponseHead head_for(bool is_head_request) {
        http::ResponseHead response{.status = page_.status, .has_body = !is_head_request};
        http::Headers& headers = response.headers;
        headers.add("content-type", page_.type);
        if (!page_.is_event_stream)
            headers.add("content-length", headers.arena().copy(Digits{page_.body.size()}));
        if (page_.status == 401)
            headers.add("www-authenticate", R"(Basic realm="gatehouse", charset="UTF-8")");
        if (page_.status == 405) headers.add("allow", "GET, HEAD");
        headers.add("cache-control", "no-store");
        headers.add("x-content-type-options", "nosniff");
        headers.add("content-security-policy",
                    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src "
                    "data:; connect-src 'self'; frame-ancestors 'none'");
        if (is_head_request) page_ = {};
        return response;
    }

    Flow body(const Chunk& /*chunk*/) override { return Flow::go; }
    void end(const http::Headers& /*trailers*/) override { client_.note_end(); }
    void resume() override {
        is_paused_ = false;
        send_more();
    }
    void abort(Failure /*why*/) override {
        client_.note_abort();
        finish();
    }
    void reject(Failure /*why*/) override { finish(); }

    void send_more() {
        timeout_.stop();
        while (sent_ < page_.body.size() && !is_paused_) {
            const std::string_view chunk = std::string_view{page_.body}.substr(sent_, 32_KiB);
            sent_ += chunk.size();
            is_paused_ = client_.body(chunk) == Flow::pause;
        }
        if (is_finished_) return;
        if (is_paused_ && (page_.is_event_stream || sent_ < page_.body.size()))
            return timeout_.start(timeout_with_reader);
        if (page_.is_event_stream) return;
        client_.end();
        finish();
    }

    void give_up() {
        ++listener_.drops_;
        finish();
    }

    void finish() {
        if (std::exchange(is_finished_, true)) return;
        ListLink<Request>::unlink();
        begin_.unlink();
        timeout_.stop();
        client_.abort(Failure::client_timeout);
        listener_.loop_.dispose(*this);
    }

    Listener& listener_;
    net::IpAddress peer_;
    Credentials credentials_;
    http::StreamLink client_{*this};
    Page page_;
    std::size_t sent_ = 0;
    net::Task begin_{[this] { send_more(); }};
    net::Timer timeout_{listener_.loop_.timers(), [this] { give_up(); }};
    bool is_paused_ = false;
    bool is_finished_ = false;
};

// Each stream may hold a whole page.
Listener::Listener(net::Loop& loop, DaemonView& subject) : loop_{loop}, subject_{subject} {
    server_.set_limits({.max_streams = 4});
}

Listener::~Listener() {
    listen_on(nullptr);
}

void Listener::admit(std::vector<std::string> hosts, Access access) {
    pages_.allow_hosts(std::move(hosts));
    pages_.set_access(std::move(access));
    for (auto next = readers_.begin(); next != readers_.end();) (next++)->end_unless_admitted();
}

void Listener::listen_on(const std::shared_ptr<const FileDescriptor>& socket) {
    if (std::exchange(socket_, socket) == socket) return;
    acceptor_.reset();
    server_.close_all(Failure::shutting_down);
    sample_timer_.stop();
    if (!socket_) return;
    acceptor_.emplace(loop_, socket_, static_cast<net::Acceptor::Handler&>(*this));
    next_sample_ = loop_.now();
    take_sample();
}

void Listener::leave_to_successor() {
    acceptor_.reset();
    server_.drain([](const http::Peer& /*peer*/) { return true; });
}

bool Listener::has_room() {
    return connections_ < max_connections;
}

void Listener::make_room() {
    if (!server_.shed_connection(http::Server::Shed::idle)) server_.shed_connection(http::Server::Shed::slow);
}

void Listener::on_accepted(FileDescriptor socket, const net::SocketAddress& peer) {
    ++connections_;
    server_.serve(std::move(socket), peer.ip, {});
}

http::RequestHandler& Listener::open_exchange(http::ResponseSink& client, const http::Peer& peer) {
    return *new Request{*this, client, peer.address};
}

void Listener::take_sample() {
    recent_.take_sample(subject_.overview().snapshot, loop_.now(), std::chrono::system_clock::now());
    next_sample_ = std::max(next_sample_ + 1s, loop_.now() + 500ms);
    sample_timer_.start(next_sample_ - loop_.now());
}

void Listener::send_events() {
    if (readers_.empty()) return;
    event_timer_.start(event_period);
    const std::string events = hystrix_events(subject_.overview().snapshot, recent_);
    for (auto next = readers_.begin(); next != readers_.end();) (next++)->send_event(events);
}

}  // namespace gatehouse::admin
