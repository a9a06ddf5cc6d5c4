#include "filters/rate_limit/redis_link.hpp"

#include "http/client/url_resolver.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::filters {
namespace {

constexpr Duration time_to_connect = 2s;

std::optional<std::int64_t> number_in_reply(std::string_view line) {
    const bool is_negative = line.starts_with(":-");
    const auto size =
        line.starts_with(':') ? parse_digits<std::uint64_t>(line.substr(is_negative ? 2 : 1)) : std::nullopt;
    if (!size || *size > INT64_MAX) return std::nullopt;
    return static_cast<std::int64_t>(*size) * (is_negative ? -1 : 1);
}

}  // namespace

Result<http::Url> RedisServer::parse_url(std::string_view text) {
    const std::string scheme = lower_case(take_until(text, ':'));
    auto url = http::Url::parse((scheme == "rediss" ? "https:" : "http:") + std::string{text});
    if (!lists("redis,rediss", scheme) || !url ||
        !(url->path.empty() || parse_digits<unsigned>(url->path.substr(1))))
        return Error{
            R"(expected a URL such as "redis://127.0.0.1:6379" or "rediss://user:password@host:6379/0")"};
    url->endpoint = *net::HostPort::parse(url->authority, 6379);
    return url;
}

// One connection, from the look-up of its name. Every reply that the link can get is one line.
class RedisLink::Session final : public net::Disposable, net::Connection::Handler {
public:
    Session(RedisLink& link, SharedState& shared) : link_{link} {
        shared.to_control_thread.post(
            [&shared, url = link.settings_.url, mailbox = link.mailbox_, weak = std::weak_ptr{self_}] {
                shared.resolver->find(url,
                                      [mailbox, weak](const std::shared_ptr<http::Origin>& origin, Duration) {
                                          mailbox->post([weak, addresses = origin->addresses] {
                                              if (const auto self = weak.lock())
                                                  (*self)->dialer_.start(addresses, time_to_connect);
                                          });
                                      });
            });
    }

    ByteQueue& output() { return socket_.output(); }
    void close() {
        self_ = nullptr;
        dialer_.cancel();
        socket_.close();
    }

private:
    void on_dialed(net::Dialer::Outcome outcome) {
        if (!outcome) return link_.fail(traits_of(outcome.error()).cause);
        const RedisServer::Settings& settings = link_.settings_;
        socket_.open(std::move(*outcome),
                     settings.tls ? settings.tls->connect(settings.url.endpoint.host, "", link_.resumption_)
                                  : nullptr);
    }

    void on_data(std::string_view bytes) override {
        constexpr std::size_t longest_line = 4096;
        unread_ += bytes;
        std::string_view rest = unread_;
        while (self_ && rest.find('\n') != std::string_view::npos) {
            std::string_view line = take_until(rest, '\n');
            link_.on_line(take_until(line, '\r'));
        }
        unread_.erase(0, unread_.size() - rest.size());
        if (self_ && unread_.size() > longest_line) link_.fail("it does not speak as Redis does");
    }
    void on_input_end(bool /*clean*/) override {
        socket_.has_tls_failed() ? link_.fail(socket_.tls()->error()) : link_.on_closed();
    }
    // The input ends next, after any last words.
    void on_output_lost() override {}
    void on_drained() override {}

    RedisLink& link_;
    std::shared_ptr<Session*> self_ = std::make_shared<Session*>(this);  // Null once it is closed.
    net::Dialer dialer_{link_.loop_, [this](net::Dialer::Outcome outcome) { on_dialed(std::move(outcome)); }};
    net::Connection socket_{link_.loop_, *this};
    std::string unread_;
};

RedisLink::RedisLink(net::Loop& loop, std::shared_ptr<net::Mailbox> mailbox,
                     const std::shared_ptr<RedisServer>& server)
    : loop_{loop}, mailbox_{std::move(mailbox)}, server_{server}, settings_{server->settings} {}

RedisLink::~RedisLink() {
    delete session_;
}

std::optional<RedisLink::Ticket> RedisLink::ask(std::span<const std::string_view> command, Duration timeout,
                                                Waiter& waiter) {
    constexpr std::size_t most_unanswered = 10'000;
    if (is_down_ || unanswered_.size() >= most_unanswered) return std::nullopt;
    if (session_ == nullptr) connect();
    return send(command, {&waiter, loop_.now() + timeout});
}

void RedisLink::forget(Ticket ticket) {
    unanswered_[ticket - first_ticket_].waiter = nullptr;
}

void RedisLink::connect() {
    const auto server = server_.lock();
    if (!server) return;
    session_ = new Session{*this, server->shared};
    next_deadline_ = TimePoint::max();
    const auto greet = [this](const std::vector<std::string_view>& command) {
        send(command, {nullptr, loop_.now() + time_to_connect});
    };

    std::string_view password = settings_.url.credentials;
    const std::string_view user =
        password.find(':') == std::string_view::npos ? "" : take_until(password, ':');
    if (!password.empty()) user.empty() ? greet({"AUTH", password}) : greet({"AUTH", user, password});
    if (!settings_.url.path.empty()) greet({"SELECT", std::string_view{settings_.url.path}.substr(1)});
    greet({settings_.probe.begin(), settings_.probe.end()});
}

RedisLink::Ticket RedisLink::send(std::span<const std::string_view> command, Question question) {
    ByteQueue& out = session_->output();
    out.append("*", Digits{command.size()}, "\r\n");
    for (const std::string_view word : command) out.append("$", Digits{word.size()}, "\r\n", word, "\r\n");
    if (question.deadline < next_deadline_) {
        next_deadline_ = question.deadline;
        timer_.start(next_deadline_ - loop_.now());
    }
    unanswered_.push_back(question);
    return first_ticket_ + unanswered_.size() - 1;
}

void RedisLink::on_line(std::string_view line) {
    const auto number = number_in_reply(line);
    // An error may quote the command, and so the password.
    if (line.starts_with('-')) return fail(line.substr(1, line.find_first_of("`'") - 1));
    if (unanswered_.empty() || (!number && line != "+OK")) return fail("it does not speak as Redis does");

    Waiter* const waiter = unanswered_.front().waiter;
    unanswered_.pop_front();
    ++first_ticket_;
    if (number) note_health(std::nullopt);
    if (waiter != nullptr) waiter->on_reply(number);
}

// Redis may be set to close connections that are idle.
void RedisLink::on_closed() {
    unanswered_.empty() ? drop_session() : fail("it closed the connection");
}

void RedisLink::on_timer() {
    if (session_ == nullptr) return connect();
    next_deadline_ = TimePoint::max();
    for (const Question& question : unanswered_) next_deadline_ = std::min(next_deadline_, question.deadline);
    if (next_deadline_ <= loop_.now()) return fail("it did not answer in time");
    if (!unanswered_.empty()) timer_.start(next_deadline_ - loop_.now());
}

void RedisLink::fail(std::string_view why) {
    note_health(why);
    drop_session();
    timer_.start(1s);
    while (!unanswered_.empty()) {
        Waiter* const waiter = unanswered_.front().waiter;
        unanswered_.pop_front();
        ++first_ticket_;
        if (waiter != nullptr) waiter->on_reply(std::nullopt);
    }
}

void RedisLink::drop_session() {
    timer_.stop();
    session_->close();
    loop_.dispose(*std::exchange(session_, nullptr));
}

// One worker speaks for all.
void RedisLink::note_health(std::optional<std::string_view> why_down) {
    if (std::exchange(is_down_, why_down.has_value()) == why_down.has_value()) return;
    const auto server = server_.lock();
    if (server && why_down && server->links_down++ == 0)
        log::warn("Redis at {} is not usable: {}; this process limits alone", settings_.url.endpoint.text(),
                  *why_down);
    if (server && !why_down && --server->links_down == 0)
        log::info("Redis at {} answers again; limits are shared", settings_.url.endpoint.text());
}

RedisLink& RedisLinks::to(const std::shared_ptr<RedisServer>& server) {
    if (!sweep_.is_running()) sweep_.start(1s);
    return links_.try_emplace(server.get(), loop_, mailbox_, server).first->second;
}

void RedisLinks::sweep() {
    std::erase_if(links_, [](const auto& each) { return !each.second.is_wanted(); });
    if (!links_.empty()) sweep_.start(1s);
}

}  // namespace gatehouse::filters
