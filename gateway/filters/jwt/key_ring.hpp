#pragma once

#include <memory>
#include <vector>

#include "filters/jwt/verifying_key.hpp"
#include "filters/shared_state.hpp"
#include "http/message/uri.hpp"
#include "net/tls/tls_client.hpp"

namespace gatehouse::filters {

// The keys at one `jwks_url`. It outlives reloads. The KeyFetcher gets them on the control thread and sends
// them to each worker by message, so reading them takes no lock.
class KeyRing : public std::enable_shared_from_this<KeyRing>, Pinned {
public:
    struct Settings {
        std::string identity;  // The same in the next process.
        http::Url url;
        std::shared_ptr<const net::TlsClient> tls;
        Duration refresh = 5min;
    };

    KeyRing(SharedState& shared, Settings own_settings, std::size_t workers)
        : settings{std::move(own_settings)}, shared_{shared}, copies_(workers) {}

    // On that worker. Null until the provider has answered.
    const std::shared_ptr<const KeySet>& keys(std::size_t worker) const { return copies_[worker].keys; }
    // Has the keys fetched again, and `then` run after that. False if it is too soon.
    [[nodiscard]] bool refresh(std::size_t worker, net::Task& then);

    // On the control thread. It ends the waits, whether or not the keys are new.
    void publish(const std::shared_ptr<const KeySet>& keys, TimePoint next_refresh);

    const Settings settings;
    // The control thread's.
    std::size_t key_count = 0;
    TimePoint confirmed_at = std::chrono::steady_clock::now();

private:
    struct alignas(64) Copy {
        std::shared_ptr<const KeySet> keys;
        LinkedList<net::Task> waiting;
        TimePoint next_refresh;
        bool has_asked = false;
    };

    SharedState& shared_;
    std::vector<Copy> copies_;
};

class KeyFetcher;

// Those of all configurations. For the control thread.
struct KeyRings {
    Living<KeyRing> all;
    KeyFetcher* fetcher = nullptr;
};

}  // namespace gatehouse::filters
