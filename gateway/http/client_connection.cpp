#include "http/client_connection.hpp"

#include "http/http1/server_protocol.hpp"
#include "http/http2/server_protocol.hpp"
#include "net/tls_session.hpp"

namespace gatehouse::http {
namespace {

constexpr Duration linger_silence = 2s;
constexpr Duration linger_at_most = 30s;

// No HTTP/1 method is called this.
constexpr std::string_view http2_preface_start = "PRI * ";

}  // namespace

ClientConnection::ClientConnection(Server& server, const Peer& peer, FileDescriptor socket,
                                   std::unique_ptr<net::TlsSession> tls)
    : server_{server}, peer_{peer}, socket_{server.loop_, *this}, timer_{server.loop_.timers(), [this] {
                                                                             on_timeout();
                                                                         }} {
    socket_.open(std::move(socket), std::move(tls));
    wait(limits().head_timeout);
}

void ClientConnection::wait(Duration timeout) {
    leave_idle_list();
    sent_when_timer_started_ = socket_.bytes_sent();
    timer_.start(timeout);
}

void ClientConnection::wait_for_next_request() {
    wait(draining_ ? drain_grace : limits().keep_alive_timeout);
    server_.idle_.push_back(*this);
}

void ClientConnection::stop_waiting() {
    leave_idle_list();
    timer_.stop();
}

void ClientConnection::drain() {
    if (std::exchange(draining_, true)) return;
    if (phase_ == Phase::opening) wait(drain_grace);
    if (is_serving()) protocol_->drain();
}

void ClientConnection::linger(Failure why) {
    if (phase_ > Phase::serving) return;
    phase_ = Phase::flushing;
    if (protocol_) protocol_->abort_streams(why);
    if (!socket_.is_open()) return close();
    socket_.set_handler(*this);
    socket_.end_output();
    socket_.resume_input();
    wait(limits().keep_alive_timeout);
}

void ClientConnection::close(Failure why) {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
    if (protocol_) protocol_->abort_streams(why);
    // A clean end would make a response that was cut short look whole.
    if (socket_.backlog() > 0) socket_.reset();
    socket_.close();
    stop_waiting();
    loop().dispose(*this);
    server_.application_.on_connection_closed();
}

void ClientConnection::on_established() {
    wait(limits().head_timeout);
    start_protocol(socket_.tls()->protocol() == "h2" ? Version::http2 : Version::http1_1);
}

void ClientConnection::on_data(std::string_view bytes) {
    if (phase_ == Phase::lingering && loop().now() < linger_deadline_) wait(linger_silence);
    if (phase_ != Phase::opening) return;

    if (!first_bytes_.empty() || bytes.size() < http2_preface_start.size()) bytes = first_bytes_ += bytes;
    if (bytes.size() < http2_preface_start.size() && http2_preface_start.starts_with(bytes)) return;
    start_protocol(bytes.starts_with(http2_preface_start) ? Version::http2 : Version::http1_1);
    protocol_->on_data(bytes);
    std::string{}.swap(first_bytes_);
}

void ClientConnection::on_input_end(bool /*clean*/) {
    if (phase_ != Phase::flushing) close();
}

void ClientConnection::on_drained() {
    if (phase_ != Phase::flushing) return;
    if (socket_.has_input_ended()) return close();
    phase_ = Phase::lingering;
    linger_deadline_ = loop().now() + linger_at_most;
    wait(linger_silence);
}

void ClientConnection::on_timeout() {
    const bool is_reading_slowly = socket_.backlog() > 0 && socket_.bytes_sent() != sent_when_timer_started_;
    if (is_reading_slowly) return wait(limits().keep_alive_timeout);
    if (is_serving()) return protocol_->on_timeout();
    close();
}

void ClientConnection::start_protocol(Version version) {
    phase_ = Phase::serving;
    protocol_ =
        version == Version::http2 ? http2::make_server_protocol(*this) : http1::make_server_protocol(*this);
    socket_.set_handler(*protocol_);
    if (draining_) protocol_->drain();
}

}  // namespace gatehouse::http
