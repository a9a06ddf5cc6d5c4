#include <sys/socket.h>
#include <unistd.h>

#include "loopback.hpp"

namespace gatehouse::net {
namespace {

// Takes a body of a declared length, from a peer whose socket holds all that is sent.
class BodyTaker final : Connection::Handler {
public:
    BodyTaker(Loop& loop, std::size_t length) : missing{length}, connection_{loop, *this} {
        std::array ends{-1, -1};
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
        own_end_ = ends[0];
        peer_ = FileDescriptor{ends[1]};
        connection_.open(FileDescriptor{own_end_}, nullptr);
    }

    void send(std::size_t size) {
        REQUIRE(::write(peer_.get(), std::string(size, 'x').data(), size) == static_cast<ssize_t>(size));
    }
    int mark() const {
        int bytes = 0;
        socklen_t size = sizeof bytes;
        ::getsockopt(own_end_, SOL_SOCKET, SO_RCVLOWAT, &bytes, &size);
        return bytes;
    }

    std::size_t missing;
    std::vector<std::size_t> reads;
    std::vector<int> marks;  // After each read.

private:
    void on_data(std::string_view bytes) override {
        reads.push_back(bytes.size());
        missing -= bytes.size();
        connection_.expect_input(missing);
        connection_.output();
    }
    void on_drained() override { marks.push_back(mark()); }
    void on_input_end(bool /*clean*/) override {}
    void on_output_lost() override {}

    Connection connection_;
    FileDescriptor peer_;
    int own_end_ = -1;
};

TEST_CASE("a declared body is read in large pieces, and the mark never asks for more than is missing") {
    SteppedLoop loop;
    BodyTaker taker{loop, 400'000};
    const std::vector<std::size_t> pieces{20'000, 150'000, 150'000, 60'000, 20'000};
    for (std::size_t index = 0; index < pieces.size(); ++index) {
        loop.then([&, index] { taker.send(pieces[index]); });
        loop.when([&, index] { return taker.marks.size() > index; });
    }
    loop.run_steps();
    CHECK(taker.reads == pieces);
    CHECK(taker.marks == std::vector{262'144, 230'000, 80'000, 1, 1});
}

}  // namespace
}  // namespace gatehouse::net
