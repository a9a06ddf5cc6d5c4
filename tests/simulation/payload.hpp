#pragma once

#include "config/units.hpp"
#include "http/message/message.hpp"
#include "scheduler.hpp"

namespace gatehouse::simulation {

// A body: some stretch of one table of random bytes. Its message's head says which, so whoever gets the
// message can tell a byte that is lost, repeated or another's.
struct Payload {
    static constexpr std::size_t huge = 4_MiB;

    static Payload draw(Scheduler& scheduler);
    static std::optional<Payload> of(const http::Headers& headers);
    void declare_in(http::Headers& headers) const;
    std::string_view bytes() const;

    std::size_t offset = 0;
    std::size_t size = 0;
};

// Checks a body as it arrives.
class PayloadCheck {
public:
    void begin(const http::Headers& headers, bool has_body);
    void take(std::string_view chunk);
    void end() const;
    std::size_t size() const { return size_; }

private:
    std::optional<Payload> expected_;  // The gateway's own responses have none.
    std::optional<std::size_t> content_length_;
    std::size_t size_ = 0;
};

}  // namespace gatehouse::simulation
