#pragma once

#include "base/text/json.hpp"
#include "server/control/reports.hpp"
#include "server/control/socket.hpp"

namespace gatehouse::server {

// One line from the control socket, and the way back. One that stands for a signal has neither.
class Command {
public:
    Command() = default;
    Command(std::string_view line, ControlSocket::Reply reply) : reply_{std::move(reply)} {
        if (auto parsed = parse_json(line)) arguments_ = std::move(*parsed);
    }

    // Empty if it is absent.
    std::string operator[](std::string_view key) const { return text_of(member(arguments_, key)); }
    bool is_signal() const { return !reply_; }

    void answer(const boost::json::object& report) const {
        if (reply_) reply_(serialize(report));
    }
    void refuse(const std::string& message, const config::Diagnostics& why = {}) const {
        answer(report_of(false, message, why));
    }

private:
    boost::json::value arguments_;
    ControlSocket::Reply reply_;
};

}  // namespace gatehouse::server
