#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <utility>

namespace gatehouse {

class FileDescriptor {
public:
    FileDescriptor() = default;
    explicit FileDescriptor(int number) : number_{number} {
        if (number_ >= 0) ++count;
    }
    FileDescriptor(FileDescriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        FileDescriptor taken{std::move(other)};
        std::swap(number_, taken.number_);
        return *this;
    }
    ~FileDescriptor() {
        if (number_ >= 0) ::close(release());
    }

    explicit operator bool() const { return number_ >= 0; }
    int get() const { return number_; }
    int release() {
        if (number_ >= 0) --count;
        return std::exchange(number_, -1);
    }

    // How many of these are open in the process.
    static std::int64_t open_count() { return count.load(std::memory_order_relaxed); }

private:
    static constinit inline std::atomic<std::int64_t> count{0};

    int number_ = -1;
};

}  // namespace gatehouse
