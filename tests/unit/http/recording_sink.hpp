#pragma once

#include <functional>
#include <string>

#include "http/fields.hpp"
#include "http/stream.hpp"

namespace gatehouse::http {

// Writes down what it is given: body bytes as they are, and everything else in angle brackets.
struct RecordingSink final : RequestSink {
    Flow head(RequestHead& /*head*/) override { return note("<head>"); }
    Flow body(std::string_view chunk) override { return note(chunk); }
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

}  // namespace gatehouse::http
