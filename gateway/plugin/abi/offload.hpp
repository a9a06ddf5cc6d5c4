#pragma once

#include "plugin/runtime/job.hpp"

namespace gatehouse::plugin {

// A plugin's data, which is released once.
class OwnedData {
public:
    OwnedData(void* data, void (*releaser)(void*)) : data_{data}, release_{releaser} {}
    OwnedData(OwnedData&& other) noexcept
        : data_{other.data_}, release_{std::exchange(other.release_, nullptr)} {}
    ~OwnedData() { release(); }

    void* get() const { return data_; }
    void release() {
        if (release_ != nullptr) std::exchange(release_, nullptr)(data_);
    }

private:
    void* data_;
    void (*release_)(void*);
};

// From within the job's hook, which it parks.
[[nodiscard]] Refused offload(Job& job, std::string_view pool, void (*work)(void*), OwnedData data);

}  // namespace gatehouse::plugin
