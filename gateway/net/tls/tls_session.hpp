#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/memory/byte_queue.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace gatehouse::net {

// One side of a TLS connection, without a socket: ciphertext comes in through receive() and goes out
// through wire(). It holds no record buffers while idle.
class TlsSession : Pinned {
public:
    static constexpr std::size_t max_record = 16384;

    enum class Status : std::uint8_t { open, closed, failed };
    struct Received {
        std::size_t size;
        Status status;
    };

    // Keeps `context` alive, and with it whatever the context's callbacks use.
    explicit TlsSession(std::shared_ptr<ssl_ctx_st> context);
    ~TlsSession();

    // Takes all of `ciphertext`. `plaintext` must be longer than that by max_record.
    Received receive(std::string_view ciphertext, std::span<char> plaintext);
    // Takes all of `plaintext`. False if the session has failed.
    bool send(ByteQueue& plaintext);
    void send_close_notify();
    ByteQueue& wire() { return wire_; }

    bool is_established() const { return established_; }
    // What ALPN settled on, if anything.
    std::string_view protocol() const;
    // What the client asked for by SNI, if anything.
    std::string_view server_name() const;
    // After a failure, its cause.
    const std::string& error() const { return error_; }

    ssl_st* native() const { return ssl_; }

private:
    struct Bio;

    std::shared_ptr<ssl_ctx_st> context_;
    ssl_st* ssl_;
    std::string_view unread_;
    ByteQueue wire_;
    std::size_t provoked_output_ = 0;
    bool established_ = false;
    std::string error_;
};

}  // namespace gatehouse::net
