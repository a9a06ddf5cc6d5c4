#include "net/resolver.hpp"

#include <ares.h>

#include "base/sort_unique.hpp"

namespace gatehouse::net {
namespace {

Result<Resolver::Answer> answer_from(int status, const ares_addrinfo* found) {
    if (status != ARES_SUCCESS) return Error{ares_strerror(status)};
    Resolver::Answer answer{{}, forever};
    const auto lives_at_most = [&](int seconds) {
        answer.time_to_live = std::min<Duration>(answer.time_to_live, seconds * 1s);
    };
    for (const auto* alias = found->cnames; alias != nullptr; alias = alias->next) lives_at_most(alias->ttl);
    for (const auto* node = found->nodes; node != nullptr; node = node->ai_next) {
        answer.addresses.push_back(SocketAddress::from(*node->ai_addr).ip);
        lives_at_most(node->ai_ttl);
    }
    if (answer.addresses.empty()) return Error{ares_strerror(ARES_ENODATA)};

    sort_unique(answer.addresses, [](const IpAddress& ip) { return std::pair{!ip.is_v4(), ip}; });
    return answer;
}

}  // namespace

struct Resolver::Lookup {
    Resolver& resolver;
    Callback callback;

    void finish(Result<Answer> answer) {
        --resolver.open_lookups_;
        resolver.finished_.emplace_back(
            [call = std::move(callback), answer = std::move(answer)] { call(answer); });
    }

    static void on_answer(void* argument, int status, int /*timeouts*/, ares_addrinfo* found) {
        const std::unique_ptr<Lookup> lookup{static_cast<Lookup*>(argument)};
        lookup->finish(answer_from(status, found));
        if (found != nullptr) ares_freeaddrinfo(found);
    }
};

Resolver::~Resolver() {
    if (channel_ != nullptr) ares_destroy(channel_);
}

void Resolver::resolve(const std::string& host, Callback callback) {
    auto lookup = std::make_unique<Lookup>(Lookup{*this, std::move(callback)});
    ++open_lookups_;
    loop_.yield(settle_);

    if (channel_ == nullptr) {
        ares_options options{.timeout = 2000, .tries = 2};
        options.sock_state_cb_data = this;
        options.sock_state_cb = [](void* self, int socket, int readable, int writable) {
            static_cast<Resolver*>(self)->on_socket_change(socket, readable != 0, writable != 0);
        };
        const int status = ares_init_options(&channel_, &options,
                                             ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
        if (status != ARES_SUCCESS) return lookup->finish(Error{ares_strerror(status)});
    }
    const ares_addrinfo_hints hints{
        .ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(channel_, host.c_str(), nullptr, &hints, Lookup::on_answer, lookup.release());
}

void Resolver::on_socket_change(int socket, bool readable, bool writable) {
    std::unique_ptr<Watch>& watch = watches_[socket];
    if (!watch) {
        watch = std::make_unique<Watch>(loop_, [this, socket](Watch::Events events) {
            process(events.readable ? socket : -1, events.writable ? socket : -1);
        });
    }
    if (!readable && !writable) return watch->stop();
    watch->start(socket, {.readable = readable, .writable = writable});
}

void Resolver::process(int readable_socket, int writable_socket) {
    ares_process_fd(channel_, readable_socket, writable_socket);
    loop_.yield(settle_);
}

void Resolver::settle() {
    timeval wait{};
    if (open_lookups_ > 0 && ares_timeout(channel_, nullptr, &wait) != nullptr) {
        timer_.start(wait.tv_sec * 1s + wait.tv_usec * 1us);
    } else if (open_lookups_ == 0 && channel_ != nullptr) {
        // A channel reads resolv.conf once, so each round of lookups gets a new one.
        timer_.stop();
        ares_destroy(std::exchange(channel_, nullptr));
        watches_.clear();
    }
    for (const auto& report : std::exchange(finished_, {})) report();
}

}  // namespace gatehouse::net
