#pragma once

// What Eureka's answers change in our copy of it. Each result holds the new records of the services that it
// may have changed. Records are sorted by ID.

#include "discovery/eureka/format.hpp"

namespace gatehouse::discovery::eureka {

RecordsByService changes_from_delta(const Directory& ours, const Answer& delta);

struct Replacement {
    RecordsByService changes;
    std::size_t newly_kept = 0;
};

// If so many instances have vanished that Eureka has more likely lost them, they are kept until `grace_end`.
// Those that were kept before stay, unless they are listed again. The gateway's `own_name` does not count,
// since it is the first to register again.
Replacement changes_from_whole(const Directory& ours, RecordsByService listed,
                               std::optional<TimePoint> grace_end, const std::string& own_name = "");

// Whether Eureka's first answer is so much smaller than the saved list that it has likely just restarted.
bool has_lost_most_of(const RecordsByService& saved, const RecordsByService& listed,
                      const std::string& own_name);

RecordsByService changes_from_end_of_grace(const Directory& ours, TimePoint now);

}  // namespace gatehouse::discovery::eureka
