#pragma once

#include "discovery/registry/registry_client.hpp"

namespace gatehouse::discovery::consul {

class BlockingQuery;

// What the queries to one Consul share. It takes 200 connections from one client, so beyond 128 queries they
// wait only briefly, and take turns.
class Queries : Pinned {
public:
    explicit Queries(net::Loop& loop) : loop_{loop} {}

    // Before the first query. Those that exist start over. `parameter`, if any, goes with each.
    void use(std::shared_ptr<RegistryClient> client, std::string parameter);

private:
    friend class BlockingQuery;
    static constexpr std::size_t max_at_once = 128;

    void restart_all();
    void give_turns();

    net::Loop& loop_;
    std::shared_ptr<RegistryClient> client_;
    std::string parameter_;
    std::set<BlockingQuery*> all_;
    LinkedList<BlockingQuery> waiting_;
    std::size_t running_ = 0;
    net::Task give_turns_{[this] { give_turns(); }};
};

// Asks for one path again and again, each time as soon as its answer has changed.
class BlockingQuery : public ListLink<>, Pinned {
public:
    struct Handler {
        AnswerFormat format;
        // Takes an answer's body, or says what is wrong with it.
        std::function<std::optional<Error>(ParsedAnswer& body)> accept;
        std::function<void()> on_no_node_answers;
    };

    BlockingQuery(Queries& queries, std::string path, Handler handler);
    ~BlockingQuery();

private:
    friend class Queries;

    void restart();
    void wait_for_turn();
    void take_turn();
    void end_turn();
    std::optional<Error> take(RegistryClient::Response& response);
    void on_done(bool succeeded, bool was_blocking);

    Queries& queries_;
    std::string path_;
    Handler handler_;
    std::unique_ptr<RegistryClient::Requester> caller_;
    net::Timer pause_{queries_.loop_.timers(), [this] { wait_for_turn(); }};
    std::uint64_t index_ = 0;  // Of the last answer. With 0, the next comes at once.
    TimePoint asked_at_;
    bool has_turn_ = false;
};

}  // namespace gatehouse::discovery::consul
