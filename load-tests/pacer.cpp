// A load generator for plain HTTP/1.1 on loopback, for what h2load cannot do: send requests that differ in
// their headers, keep a rate whether or not they are answered, and take thousands of connections in turn.
//
//     pacer PORT REQUESTS LOG CONNECTIONS IN_FLIGHT RATE COUNT TIMEOUT_MS
//
// REQUESTS is a file of heads, in which {n} becomes a serial number. With a RATE of 0, each answer is
// followed by a request. It prints a line once it has CONNECTIONS, and ends after COUNT requests or with its
// input. A row of LOG has the start and the duration in microseconds around the status, which is 0 without a
// whole answer, and then the length of the body.

#include <netinet/in.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

namespace {

constexpr std::string_view end_of_head = "\r\n\r\n";
constexpr long million = 1'000'000;

struct Options {
    long port, connections, in_flight, rate, count, timeout;
};

struct Answer {
    long status = 0;
    size_t body_bytes = 0;
};

long now() {
    using namespace std::chrono;
    return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

int checked(int result, const char* call) {
    if (result < 0) throw std::system_error{errno, std::generic_category(), call};
    return result;
}

long number_at(std::string_view text) {
    long number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::vector<std::string> read_heads(const char* path) {
    std::ifstream file{path};
    const std::string text{std::istreambuf_iterator<char>{file}, {}};
    std::vector<std::string> heads;
    for (size_t start = 0, end = 0; (end = text.find(end_of_head, start)) != text.npos;) {
        end += end_of_head.size();
        heads.push_back(text.substr(start, end - start));
        start = end;
    }
    if (heads.empty()) throw std::runtime_error{"there are no requests"};
    return heads;
}

std::optional<Answer> whole_answer(std::string_view received) {
    constexpr std::string_view length = "\r\ncontent-length: ";
    const size_t head_bytes = received.find(end_of_head);
    if (head_bytes == received.npos) return {};
    const Answer answer{number_at(received.substr(std::min(head_bytes, sizeof "HTTP/1.1"))),
                        received.size() - head_bytes - end_of_head.size()};
    bool is_whole = received.ends_with("\r\n0\r\n\r\n");
    for (size_t at = received.find('\r'); at < head_bytes; at = received.find('\r', at + 1)) {
        if (strncasecmp(&received[at], length.begin(), length.size()) != 0) continue;
        is_whole = std::cmp_greater_equal(answer.body_bytes, number_at(received.substr(at + length.size())));
        break;
    }
    return is_whole ? std::optional{answer} : std::nullopt;
}

// The kernel says when an answer arrived, so this process's wait for a core is not counted.
long arrival_of(msghdr& message) {
    const cmsghdr* stamp = CMSG_FIRSTHDR(&message);
    if (stamp == nullptr) return now();
    timeval time{};
    std::memcpy(&time, CMSG_DATA(stamp), sizeof time);
    return time.tv_sec * million + time.tv_usec;
}

class Pacer {
public:
    Pacer(Options options, std::vector<std::string> heads, const char* log)
        : options_{options}, heads_{std::move(heads)}, log_{log} {
        watch(STDIN_FILENO, EPOLL_CTL_ADD, EPOLLIN | EPOLLONESHOT);
    }

    void run() {
        while (sent_ < options_.count || in_flight_ > 0) {
            for (int burst = 0; burst < 64 && can_send() && next_due() <= now(); ++burst) start();
            wait(can_send() ? std::clamp(next_due() - now(), 0L, 10'000L) : 10'000);
            give_up_on_late();
        }
    }

private:
    struct Connection {
        long started = 0;  // 0 while it is idle
        std::string unsent, received;
    };

    bool can_send() const { return sent_ < options_.count && in_flight_ < options_.in_flight; }
    long next_due() const { return options_.rate > 0 ? began_ + sent_ * million / options_.rate : 0; }

    void watch(int socket, int operation, uint32_t events) const {
        epoll_event event{events, {.fd = socket}};
        checked(epoll_ctl(epoll_, operation, socket, &event), "epoll_ctl");
    }

    int open() {
        const int socket = checked(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
        const int on = 1;
        const linger reset{1, 0};  // or closed connections would use up the ports
        setsockopt(socket, SOL_SOCKET, SO_TIMESTAMP, &on, sizeof on);
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        const sockaddr_in address{
            AF_INET, htons(static_cast<uint16_t>(options_.port)), {htonl(INADDR_LOOPBACK)}, {}};
        const int result = connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
        if (errno != EINPROGRESS) checked(result, "connect");
        watch(socket, EPOLL_CTL_ADD, EPOLLIN);
        if (++opened_ == options_.connections) std::cout << "ready\n" << std::flush;
        return socket;
    }

    int take_connection() {
        if (idle_.empty() || std::cmp_less(connections_.size(), options_.connections)) return open();
        const int socket = idle_.front();
        idle_.pop_front();
        return socket;
    }

    void start() {
        const int socket = take_connection();
        Connection& connection = connections_[socket];
        connection.unsent = heads_[static_cast<size_t>(sent_) % heads_.size()];
        if (const size_t at = connection.unsent.find("{n}"); at != std::string::npos)
            connection.unsent.replace(at, 3, std::to_string(sent_));
        connection.started = now();
        starts_.emplace_back(socket, connection.started);
        ++sent_;
        ++in_flight_;
        if (!flush(socket)) watch(socket, EPOLL_CTL_MOD, EPOLLIN | EPOLLOUT);
    }

    bool flush(int socket) {
        std::string& unsent = connections_[socket].unsent;
        const ssize_t size = send(socket, unsent.data(), unsent.size(), MSG_NOSIGNAL);
        if (size > 0) unsent.erase(0, static_cast<size_t>(size));
        return unsent.empty();
    }

    void wait(long microseconds) {
        std::array<epoll_event, 64> events{};
        const timespec timeout{0, microseconds * 1000};
        const int count = epoll_pwait2(epoll_, events.data(), events.size(), &timeout, nullptr);
        for (int index = 0; index < count; ++index) {
            const epoll_event event = events[static_cast<size_t>(index)];
            if (event.data.fd == STDIN_FILENO) {
                options_.count = sent_;
            } else if (event.events != EPOLLOUT) {
                receive(event.data.fd);
            } else if (flush(event.data.fd)) {
                watch(event.data.fd, EPOLL_CTL_MOD, EPOLLIN);
            }
        }
    }

    void receive(int socket) {
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timeval))> stamp{};
        iovec space{buffer_.data(), buffer_.size()};
        msghdr message{nullptr, 0, &space, 1, stamp.data(), stamp.size(), 0};
        const ssize_t size = recvmsg(socket, &message, 0);
        Connection& connection = connections_[socket];
        if (size <= 0 || connection.started == 0) return close(socket);
        connection.received.append(buffer_.data(), static_cast<size_t>(size));
        if (const auto answer = whole_answer(connection.received)) {
            finish(connection, *answer, arrival_of(message));
            idle_.push_back(socket);
        }
    }

    void finish(Connection& connection, Answer answer, long time) {
        log_ << connection.started << '\t' << answer.status << '\t' << time - connection.started << '\t'
             << answer.body_bytes << '\n';
        connection = {};
        --in_flight_;
    }

    void close(int socket) {
        if (Connection& connection = connections_[socket]; connection.started != 0) {
            finish(connection, {}, now());
        } else {
            std::erase(idle_, socket);
        }
        connections_.erase(socket);
        ::close(socket);
    }

    void give_up_on_late() {
        for (const long limit = now() - options_.timeout; !starts_.empty(); starts_.pop_front()) {
            const auto [socket, started] = starts_.front();
            const auto found = connections_.find(socket);
            if (found == connections_.end() || found->second.started != started) continue;
            if (started > limit) return;
            close(socket);
        }
    }

    Options options_;
    std::vector<std::string> heads_;
    std::ofstream log_;
    int epoll_ = checked(epoll_create1(0), "epoll_create1");
    long began_ = now(), sent_ = 0, in_flight_ = 0, opened_ = 0;
    std::unordered_map<int, Connection> connections_;
    std::deque<int> idle_;
    std::deque<std::pair<int, long>> starts_;
    std::array<char, 1 << 16> buffer_{};
};

}  // namespace

int main(int count, char** words) try {
    if (count != 9) throw std::runtime_error{"eight arguments are needed"};
    const Options options{number_at(words[1]), number_at(words[4]), number_at(words[5]),
                          number_at(words[6]), number_at(words[7]), number_at(words[8]) * 1000};
    Pacer{options, read_heads(words[2]), words[3]}.run();
} catch (const std::exception& error) {
    std::cerr << "pacer: " << error.what() << '\n';
    return 1;
}
