#pragma once

#include <boost/json/object.hpp>
#include <map>

#include "filters/jwt/key_ring.hpp"
#include "http/client/pools.hpp"

namespace gatehouse::filters {

// Keeps the key rings filled from their providers. For the control thread.
class KeyFetcher : Pinned {
public:
    // `shared` has its workers and resolver. `inherited` is the to_json() of the process before, if any.
    KeyFetcher(net::Loop& loop, SharedState& shared, const boost::json::value& inherited);
    ~KeyFetcher();

    // Starts on the rings that are new, and lets go of those that are gone.
    void look_at_rings();
    // A token has named a key that the ring lacks.
    void refresh_now(KeyRing& ring);
    boost::json::object to_json() const;

private:
    class JwksRefresh;

    net::Loop& loop_;
    SharedState& shared_;
    http::Pools pools_{loop_};
    std::map<std::string, std::string> last_texts_;  // By URL, for rings that are made anew.
    std::map<const KeyRing*, std::shared_ptr<JwksRefresh>> refreshes_;
};

}  // namespace gatehouse::filters
