#include "resilience/status_set.hpp"

namespace gatehouse::resilience {

StatusSet StatusSet::parse(const config::Setting& setting) {
    StatusSet set;
    for (const config::Setting& item : setting.items()) {
        if (!item.is(config::Value::Kind::string)) {
            if (const auto status = item.integer({first, last})) set.add(static_cast<int>(*status));
        } else if (const auto hundred = item.choice<int>({{"4xx", 400}, {"5xx", 500}})) {
            for (int status = *hundred; status < *hundred + 100; ++status) set.add(status);
        }
    }
    return set;
}

}  // namespace gatehouse::resilience
