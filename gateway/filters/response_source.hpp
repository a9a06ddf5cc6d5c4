#pragma once

#include "base/digest.hpp"
#include "http/stream.hpp"
#include "net/loop/loop.hpp"

namespace gatehouse::filters {

// A response that a filter has, or can get, piece by piece. It takes the way that a backend's would.
class ResponseSource {
public:
    struct Piece {
        enum class Kind : std::uint8_t { bytes, last, pending, broken };
        Kind kind;
        std::string_view bytes;  // Only the last may be empty. Valid until the next call.

        // From the front of a body that is in memory.
        static Piece take_from(std::string_view& unsent) {
            const std::string_view front = unsent.substr(0, 32768);
            unsent.remove_prefix(front.size());
            return {unsent.empty() ? Kind::last : Kind::bytes, front};
        }
    };

    // Called once, first.
    virtual http::ResponseHead response_head() = 0;
    // After `pending`, it has the loop run `try_again`, unless the request ends first.
    virtual Piece next(net::Task& try_again) = 0;
    // Adds what it holds for this request alone.
    virtual void describe_source(http::Holding& /*holding*/) const {}

protected:
    ~ResponseSource() = default;
};

// Who may be given the response to a request, besides its own caller.
struct Audience {
    Sha256 digest;  // Equal for requests that the gateway sends on alike, whatever their clients sent.
    bool is_personal = false;  // Nobody, unless the response says that it is for everybody.
};

// Stands between one route and its backend, as a cache does: after all filters and edits on the way there,
// and before any on the way back. Wherever it takes the backend's place, it does so as a ResponseSource.
class Interceptor : public ResponseSource {
public:
    enum class Verdict : std::uint8_t { forward, answer, wait, not_cached, ask_again };

    // It may add to `to_backend`. After `wait`, it has the loop run `ask_again`, unless the request ends
    // first.
    virtual Verdict on_backend_request(http::RequestHead& to_backend, const Audience& audience,
                                       net::Task& ask_again) = 0;
    // The response is for another audience after all.
    virtual void forbid_storing() = 0;
    // After `forward` it is shown the body, whose end it sees only if that is whole. After `ask_again` the
    // response is of no use, and the request is to be made afresh.
    virtual Verdict on_backend_response(http::ResponseHead& response,
                                        const http::RequestHead& to_backend) = 0;
    virtual void on_backend_body(std::string_view chunk) = 0;
    // The backend has been paused for the client's sake, or goes on.
    virtual void on_backend_flow(http::Flow flow) = 0;
    virtual void on_backend_end(const http::Headers& trailers) = 0;
    // The backend has failed. Whether it answers instead.
    virtual bool stands_in() = 0;

protected:
    ~Interceptor() = default;
};

}  // namespace gatehouse::filters
