#include "redis/client.hpp"

#include "net/loopback.hpp"

namespace gatehouse::redis {
namespace {

TEST_CASE("a Redis URL is taken apart") {
    const auto parts = [](std::string_view text) {
        const auto url = Url::parse(text);
        REQUIRE(url);
        return url->endpoint.text() + (url->is_secure ? " tls " : " ") + url->user + "|" + url->password +
               "|" + url->database;
    };
    CHECK(parts("redis://Redis_1") == "redis_1:6379 ||");
    CHECK(parts("REDISS://edge:p@ss/w:rd#?%@[::1]:7000/2/") == "[::1]:7000 tls edge|p@ss/w:rd#?%|2");
    CHECK(parts("redis://:p%40ss@a/") == "a:6379 |p@ss|");
    CHECK(parts("redis://alone@a") == "a:6379 |alone|");
    for (const char* const text : {"hunter2", "http://:hunter2@a", "redis://:hunter2@", "redis://a/hunter2",
                                   "redis://a?password=hunter2", "redis:hunter2@a"}) {
        CAPTURE(text);
        const auto url = Url::parse(text);
        REQUIRE_FALSE(url);
        CHECK(url.error().message.starts_with("expected a URL such as"));
        CHECK(url.error().message.find("hunter2") == std::string::npos);
    }
}

struct RedisCall {
    struct Recorder final : Client::Waiter {
        void on_reply(const Reply* reply) override { text = reply == nullptr ? "failed" : reply->text; }
        std::string text;
    };

    void start(const std::string& credentials = "", const std::string& database = "") {
        settings.url = *Url::parse("redis://" + credentials + redis.address().text() + database);
        server = std::make_shared<Server>(settings);
    }
    bool get(std::string_view key, Recorder& waiter, Duration timeout = 1min) {
        return clients.to(server).send(std::to_array<std::string_view>({"GET", key}), timeout, waiter);
    }
    void answer(const std::string& awaited, const std::string& bytes) {
        loop.when([this, awaited] { return redis.has_received(awaited); },
                  [this, bytes] { redis.send(bytes); });
    }

    net::SteppedLoop loop;
    net::ScriptedServer redis{loop};
    http::UrlResolver resolver{loop};
    Clients clients{loop, resolver};
    Server::Settings settings;
    std::shared_ptr<Server> server;
    Recorder first;
    Recorder second;
};

TEST_CASE_METHOD(RedisCall, "commands follow the handshake at once, and each waiter gets its own reply") {
    start("edge:secret@", "/2");
    CHECK(get("a", first));
    CHECK(get("abandoned", *std::make_unique<Recorder>()));
    CHECK(get("b\r\n", second));
    answer("b\r\n\r\n", "+OK\r\n+OK\r\n+PONG\r\n-WRONGTYPE\r\n$4\r\nlost\r\n$3\r\ntwo\r\n");
    loop.when([&] { return !second.text.empty(); });
    loop.run_steps();
    CHECK(redis.peer().received ==
          "*3\r\n$4\r\nAUTH\r\n$4\r\nedge\r\n$6\r\nsecret\r\n*2\r\n$6\r\nSELECT\r\n$1\r\n2\r\n*1\r\n$"
          "4\r\nPING\r\n"
          "*2\r\n$3\r\nGET\r\n$1\r\na\r\n*2\r\n$3\r\nGET\r\n$9\r\nabandoned\r\n*2\r\n$3\r\nGET\r\n$"
          "3\r\nb\r\n\r\n");
    CHECK(first.text == "WRONGTYPE");
    CHECK(second.text == "two");
    CHECK(server->is_up());
}

TEST_CASE_METHOD(RedisCall, "a failed connection fails all who wait, and takes no command") {
    std::string bytes = "+PONG\r\n";
    Duration timeout = 1min;
    SECTION("the probe is refused") {
        bytes = "-NOAUTH\r\n";
    }
    SECTION("an error reply is an outage") {
        settings.fails_on_error_reply = true;
        bytes += "-OOM\r\n+OK\r\n";
    }
    SECTION("it is no Redis") {
        bytes = "HTTP/1.1 400 Bad Request\r\n";
    }
    SECTION("a reply is too large") {
        settings.max_reply_size = 1_KiB;
        bytes += "$1000000\r\n" + std::string(2_KiB, 'x');
    }
    SECTION("a reply is late") {
        timeout = 50ms;
    }
    start();
    CHECK(get("a", first));
    CHECK(get("b", second, timeout));
    loop.when([&] { return redis.has_received("GET") || !first.text.empty(); },
              [&] {
                  if (first.text.empty()) redis.send(bytes);
              });
    loop.when([&] { return !first.text.empty(); }, [&] { CHECK_FALSE(get("c", first)); });
    loop.run_steps();
    CHECK(first.text == "failed");
    CHECK(second.text == "failed");
    CHECK_FALSE(server->is_up());
}

TEST_CASE_METHOD(RedisCall, "a Redis is up again once it answers the probe, and no command is repeated") {
    start();
    CHECK(get("once", first));
    loop.when([&] { return redis.has_received("once"); }, [&] { redis.peer().connection.close(); });
    loop.when([&] { return redis.connection_count() == 2; }, [&] { CHECK_FALSE(server->is_up()); });
    answer("PING", "+PONG\r\n");
    loop.when([&] { return server->is_up(); }, [&] { CHECK(get("later", second)); });
    answer("later", "+fine\r\n");
    loop.when([&] { return second.text == "fine"; });
    loop.run_steps();
    CHECK(first.text == "failed");
    CHECK_FALSE(redis.has_received("once"));
}

TEST_CASE_METHOD(RedisCall, "an idle connection that Redis closes is no outage") {
    start();
    CHECK(get("a", first));
    answer("GET", "+PONG\r\n+one\r\n");
    loop.when([&] { return first.text == "one"; }, [&] { redis.peer().connection.end_output(); });
    loop.when([&] { return redis.peer().has_left; }, [&] { CHECK(get("later", second)); });
    answer("later", "+PONG\r\n+two\r\n");
    loop.when([&] { return second.text == "two"; }, [&] { server = nullptr; });
    loop.when([&] { return redis.peer().has_left; });
    loop.run_steps();
    CHECK(redis.connection_count() == 2);
}

TEST_CASE_METHOD(RedisCall, "what waits for a Redis is bounded, in commands and in bytes") {
    start();
    const std::string key(GENERATE(1_KiB / 8, 1_MiB), 'k');
    std::size_t count = 0;
    while (count < 20'000 && count * key.size() < 32_MiB && get(key, first)) ++count;
    CHECK(count == (key.size() == 1_MiB ? 16 : 9'999));
}

}  // namespace
}  // namespace gatehouse::redis
