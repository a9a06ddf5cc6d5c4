#pragma once

#include <boost/json/object.hpp>
#include <map>
#include <memory>

#include "filters/shared_state.hpp"

namespace gatehouse::filters {

// What a type of filter does on the control thread, beside any request. It runs for as long as the daemon.
class BackgroundService : Pinned {
public:
    virtual ~BackgroundService() = default;

    // The filters of a new configuration have been read, and the workers have not got them yet.
    virtual void on_configuration() = 0;

    // For an upgrade. What one release saves, every other must be able to restore. restore() comes before
    // the first configuration, and gets null if there is nothing.
    virtual boost::json::value save() const = 0;
    virtual void restore(const boost::json::value& saved) = 0;
};

// By their keys in the handover.
using BackgroundServices = std::map<std::string, std::unique_ptr<BackgroundService>>;

// `shared` has its workers and resolver.
BackgroundServices start_background_services(net::Loop& control, SharedState& shared);

}  // namespace gatehouse::filters
