#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/time.hpp"

struct ssl_ctx_st;

namespace gatehouse::net {

// The keys that protect TLS session tickets. They belong to the process and not to a configuration, so
// sessions resume across reloads. Each worker holds a copy, so a handshake takes no lock.
class TicketKeys {
public:
    static constexpr Duration rotation_period = 1h;

    TicketKeys() { rotate(); }

    // Starts issuing with a new key, and forgets those whose tickets have all expired.
    void rotate();
    void use_on_this_thread() const;
    // For a successor, which uses them in the place of its own. The text is a secret.
    std::string to_text() const;
    void restore(std::string_view text);

    // Has handshakes under `context` use the keys of the thread that they run on.
    static void enable(ssl_ctx_st* context);

private:
    struct Key {
        std::array<unsigned char, 16> name;
        std::array<unsigned char, 32> cipher;
        std::array<unsigned char, 32> mac;
    };
    struct Callback;

    std::vector<Key> newest_first_;
};

}  // namespace gatehouse::net
