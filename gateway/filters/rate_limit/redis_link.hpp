#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "filters/shared_state.hpp"
#include "http/message/uri.hpp"
#include "net/tcp/connection.hpp"
#include "net/tcp/dialer.hpp"
#include "net/tls/tls_client.hpp"

namespace gatehouse::filters {

// It outlives reloads.
struct RedisServer : Pinned {
    struct Settings {
        http::Url url;  // Its path is the database's number.
        std::shared_ptr<const net::TlsClient> tls;
        std::vector<std::string> probe;  // A command that shows whether it works.
    };
    // "redis://user:password@host:6379/0", or "rediss://".
    static Result<http::Url> parse_url(std::string_view text);

    RedisServer(SharedState& own_shared, Settings own_settings)
        : shared{own_shared}, settings{std::move(own_settings)} {}

    SharedState& shared;
    const Settings settings;
    std::atomic<int> links_down{0};
};

// One worker's pipelined connection to a Redis, for commands whose reply is a number. Once it has failed it
// takes no question, until a try in the background has worked.
class RedisLink final : Pinned {
public:
    class Waiter {
    public:
        // In a later turn. Nothing if the link has failed.
        virtual void on_reply(std::optional<std::int64_t> number) = 0;

    protected:
        ~Waiter() = default;
    };
    using Ticket = std::uint64_t;

    RedisLink(net::Loop& loop, std::shared_ptr<net::Mailbox> mailbox,
              const std::shared_ptr<RedisServer>& server);
    ~RedisLink();

    // Nothing if it cannot be asked now.
    std::optional<Ticket> ask(std::span<const std::string_view> command, Duration timeout, Waiter& waiter);
    // Of a waiter that has had no reply.
    void forget(Ticket ticket);
    bool is_wanted() const { return !server_.expired(); }

private:
    class Session;
    struct Question {
        Waiter* waiter;
        TimePoint deadline;
    };

    void connect();
    Ticket send(std::span<const std::string_view> command, Question question);
    void on_line(std::string_view line);
    void on_closed();
    void on_timer();
    void fail(std::string_view why);
    void drop_session();
    void note_health(std::optional<std::string_view> why_down);

    net::Loop& loop_;
    std::shared_ptr<net::Mailbox> mailbox_;
    std::weak_ptr<RedisServer> server_;
    const RedisServer::Settings settings_;
    net::TlsClient::Resumption resumption_;

    Session* session_ = nullptr;
    std::deque<Question> unanswered_;
    Ticket first_ticket_ = 0;
    TimePoint next_deadline_;
    net::Timer timer_{loop_.timers(), [this] { on_timer(); }};
    bool is_down_ = false;
};

// Those of one worker.
class RedisLinks : Pinned {
public:
    RedisLinks(net::Loop& loop, std::shared_ptr<net::Mailbox> mailbox)
        : loop_{loop}, mailbox_{std::move(mailbox)} {}

    // It lives at least as long as `server`.
    RedisLink& to(const std::shared_ptr<RedisServer>& server);

private:
    void sweep();

    net::Loop& loop_;
    std::shared_ptr<net::Mailbox> mailbox_;
    std::map<const RedisServer*, RedisLink> links_;
    net::Timer sweep_{loop_.timers(), [this] { sweep(); }};
};

}  // namespace gatehouse::filters
