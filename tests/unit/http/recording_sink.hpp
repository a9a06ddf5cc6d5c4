#pragma once

#include <array>
#include <functional>
#include <string>

#include "http/fields.hpp"
#include "http/stream.hpp"

namespace gatehouse::http {

// In every unit test but the one about breaches.
inline const bool are_breaches_fatal = StreamLink::is_breach_fatal = true;

// Writes down what it is given: body bytes as they are, and everything else in angle brackets.
struct RecordingSink final : RequestSink {
    Flow head(RequestHead& /*head*/) override { return note("<head>"); }
    Flow body(const Chunk& chunk) override { return note(chunk); }
    void end(const Headers& trailers) override {
        note("<end" + text_of(trailers).insert(0, trailers.empty() ? "" : " ") + ">");
    }
    void resume() override { note("<resume>"); }
    void abort(Failure why) override { note(std::string{"<abort "}.append(traits_of(why).cause) + ">"); }

    Flow note(std::string_view event) {
        seen += event;
        if (during_call) during_call();
        return flow;
    }

    std::string seen;
    Flow flow = Flow::go;
    std::function<void()> during_call;
};

// A link whose owner and other side both write down what they are given.
struct RecordedLink : private std::array<RecordingSink, 2>, StreamLink {
    RecordedLink() : StreamLink{front()} { attach(sink); }
    // As if the head had been sent earlier.
    RecordedLink& after_head() {
        RequestHead head;
        std::ignore = StreamLink::head(head);
        sink.seen.clear();
        return *this;
    }
    using StreamLink::end;

    RecordingSink& owner = front();
    RecordingSink& sink = back();
};

}  // namespace gatehouse::http
