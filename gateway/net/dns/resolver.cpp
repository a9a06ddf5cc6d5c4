#include "net/dns/resolver.hpp"

#include <ares.h>
#include <arpa/nameser.h>

#include "base/sort_unique.hpp"

namespace gatehouse::net {
namespace {

constexpr Duration slow_lookup = 100ms;

Result<DnsAnswer<IpAddress>> addresses_in(const ares_addrinfo& found) {
    DnsAnswer<IpAddress> answer;
    for (const auto* alias = found.cnames; alias != nullptr; alias = alias->next)
        answer.lives_at_most(alias->ttl);
    for (const auto* node = found.nodes; node != nullptr; node = node->ai_next) {
        answer.records.push_back(SocketAddress::from(*node->ai_addr).ip);
        answer.lives_at_most(node->ai_ttl);
    }
    if (answer.records.empty()) return Error{ares_strerror(ARES_ENODATA)};

    sort_unique(answer.records, [](const IpAddress& ip) { return std::pair{!ip.is_v4(), ip}; });
    return answer;
}

Result<SocketAddress> parse_nameserver(std::string_view text) {
    constexpr std::uint16_t dns_port = 53;
    if (const auto bare = IpAddress::parse(text)) return SocketAddress{*bare, dns_port};
    const auto endpoint = HostPort::parse(text, dns_port);
    if (!endpoint) return endpoint.error();
    const auto ip = IpAddress::parse(endpoint->host);
    if (!ip || endpoint->port == 0)
        return Error{R"(expected an IP address, such as "10.0.0.53" or "127.0.0.1:8600")"};
    return SocketAddress{*ip, endpoint->port};
}

}  // namespace

template <typename Record>
struct Resolver::Lookup {
    Resolver& resolver;
    Callback<Record> callback;

    // `read` is called only after a success.
    template <typename Read>
    static void finish(void* argument, int status, Read read) {
        const std::unique_ptr<Lookup> lookup{static_cast<Lookup*>(argument)};
        --lookup->resolver.open_lookups_;
        lookup->resolver.counted_until_.erase(argument);
        lookup->resolver.finished_.emplace_back(
            [call = std::move(lookup->callback),
             answer = status == ARES_SUCCESS ? read() : Error{ares_strerror(status)}] { call(answer); });
    }
};

void Resolver::use_nameservers(const std::vector<SocketAddress>& nameservers) {
    std::string list;
    for (const SocketAddress& each : nameservers) list += (list.empty() ? "" : ",") + each.text();
    if (std::exchange(nameservers_, list) == list) return;
    close_channel();
    loop_.yield(settle_);
}

template <typename Record>
Resolver::Ticket Resolver::enqueue(const std::string& name, Callback<Record> callback) {
    const Callback<Record> note_and_call = [this, ticket = ++last_ticket_, callback = std::move(callback)](
                                               const Result<DnsAnswer<Record>>& answer) {
        if (answer) {
            answered_up_to_ = std::max(answered_up_to_, ticket);
            last_answer_at_ = loop_.now();
        }
        callback(answer);
    };
    queue_.emplace_back([this, name, note_and_call] { ask(name, note_and_call); });
    loop_.yield(settle_);
    return last_ticket_;
}

Resolver::Ticket Resolver::resolve(const std::string& host, Callback<IpAddress> callback) {
    return enqueue(host, std::move(callback));
}

Resolver::Ticket Resolver::resolve(const std::string& name, Callback<SrvRecord> callback) {
    return enqueue(name, std::move(callback));
}

bool Resolver::has_yet_to_reach(Ticket ticket) const {
    return answered_up_to_ < ticket && loop_.now() - last_answer_at_ < 500ms;
}

void Resolver::start_queued() {
    constexpr std::size_t max_at_once = 32;
    std::erase_if(counted_until_, [this](const auto& lookup) { return lookup.second <= loop_.now(); });
    for (std::size_t started = counted_until_.size(); started < max_at_once && !queue_.empty(); ++started) {
        queue_.front()();
        queue_.pop_front();
    }
    if (!queue_.empty()) pace_.start(slow_lookup / 2);
}

void Resolver::ask(const std::string& host, Callback<IpAddress> callback) {
    const auto on_answer = [](void* lookup, int status, int /*timeouts*/, ares_addrinfo* found) {
        Lookup<IpAddress>::finish(lookup, status, [found] { return addresses_in(*found); });
        if (found != nullptr) ares_freeaddrinfo(found);
    };
    const ares_addrinfo_hints hints{
        .ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    if (auto* const lookup = begin(std::move(callback)))
        ares_getaddrinfo(channel_, host.c_str(), nullptr, &hints, on_answer, lookup);
}

void Resolver::ask(const std::string& name, Callback<SrvRecord> callback) {
    const auto on_answer = [](void* lookup, int status, int /*timeouts*/, auto* message, int size) {
        Lookup<SrvRecord>::finish(lookup, status, [=] {
            return read_srv_records({message, static_cast<std::size_t>(size)});
        });
    };
    // Its successor came with c-ares 1.28, and Debian 12 has 1.18.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (auto* const lookup = begin(std::move(callback)))
        ares_search(channel_, name.c_str(), ns_c_in, ns_t_srv, on_answer, lookup);
#pragma GCC diagnostic pop
}

template <typename Record>
Resolver::Lookup<Record>* Resolver::begin(Callback<Record> callback) {
    ++open_lookups_;
    loop_.yield(settle_);
    auto* const lookup = new Lookup<Record>{*this, std::move(callback)};
    counted_until_[lookup] = loop_.now() + slow_lookup;
    const int status = channel_ == nullptr ? open_channel() : ARES_SUCCESS;
    if (status == ARES_SUCCESS) return lookup;
    Lookup<Record>::finish(lookup, status, [] { return Result<DnsAnswer<Record>>{Error{}}; });
    return nullptr;
}

int Resolver::open_channel() {
    ares_options options{.timeout = 2000, .tries = 2, .socket_receive_buffer_size = 1 << 20};
    options.sock_state_cb_data = this;
    options.sock_state_cb = [](void* self, int socket, int readable, int writable) {
        static_cast<Resolver*>(self)->on_socket_change(socket, readable != 0, writable != 0);
    };
    int status = ares_init_options(
        &channel_, &options,
        ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_RCVBUF | ARES_OPT_SOCK_STATE_CB);
    if (status == ARES_SUCCESS && !nameservers_.empty())
        status = ares_set_servers_ports_csv(channel_, nameservers_.c_str());
    if (status != ARES_SUCCESS) close_channel();
    return status;
}

void Resolver::close_channel() {
    timer_.stop();
    if (channel_ != nullptr) ares_destroy(std::exchange(channel_, nullptr));
    watches_.clear();
}

void Resolver::on_socket_change(int socket, bool readable, bool writable) {
    std::unique_ptr<Watch>& watch = watches_[socket];
    if (!watch) {
        watch = std::make_unique<Watch>(loop_, [this, socket](Watch::Events events) {
            process(events.readable || events.failed ? socket : -1, events.writable ? socket : -1);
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
    // A channel reads resolv.conf once, so each round of lookups gets a new one.
    if (open_lookups_ == 0) close_channel();
    start_queued();
    if (channel_ != nullptr && ares_timeout(channel_, nullptr, &wait) != nullptr)
        timer_.start(wait.tv_sec * 1s + wait.tv_usec * 1us);
    for (const auto& report : std::exchange(finished_, {})) report();
}

std::vector<SocketAddress> parse_nameservers(const config::Setting& setting) {
    std::vector<SocketAddress> nameservers;
    for (const config::Setting& item : setting.at_least_one_item()) {
        if (const auto address = item.parsed_quoting(parse_nameserver)) nameservers.push_back(*address);
    }
    return nameservers;
}

}  // namespace gatehouse::net
