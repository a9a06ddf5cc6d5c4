#pragma once

#include "filters/response_source.hpp"
#include "http/stream.hpp"

namespace gatehouse::proxy {

// Whoever takes the body of the response that is being relayed.
class ResponseBodySink {
public:
    [[nodiscard]] virtual http::Flow on_response_body(std::string_view chunk) = 0;
    virtual void on_response_end(const http::Headers& trailers) = 0;
    // The stream was aborted after the response began, or after it ended and while the upload went on.
    virtual void on_broken_off(Failure why) = 0;

protected:
    ~ResponseBodySink() = default;
};

// Gives a source's body to the exchange as a call gives a backend's, as fast as it is taken. It may be
// stopped from within any call that it makes.
class Playback : Pinned {
public:
    Playback(net::Loop& loop, ResponseBodySink& sink) : loop_{loop}, sink_{sink} {}

    // Before its head is passed on, which may already stop it. It outlives the playback's work.
    void load(filters::ResponseSource& source) { source_ = &source; }
    void play();
    void resume() {
        if (source_ != nullptr) loop_.defer(go_on_);
    }
    void stop() { source_ = nullptr; }

private:
    net::Loop& loop_;
    ResponseBodySink& sink_;
    filters::ResponseSource* source_ = nullptr;
    net::Task go_on_{[this] { play(); }};
};

}  // namespace gatehouse::proxy
