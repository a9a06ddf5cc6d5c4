#pragma once

#include <functional>
#include <optional>

#include "route/files/disk.hpp"

namespace gatehouse::route {

struct FileSettings {
    std::string root;
    // Both start with a slash.
    std::string index = "/index.html";
    std::optional<std::string> fallback;
};

// One request's file, which a worker and a reading thread hand back and forth. Only one of them has it at a
// time.
struct DiskWork {
    static constexpr std::uint64_t piece_size = 65536;

    // Both block. find() also reads the first piece, and read() one of at most `wanted` bytes.
    void find(const FileSettings& settings, bool ends_with_slash);
    void read(std::uint64_t offset, std::uint64_t wanted);

    std::string path;
    Result<OpenFile, Failure> file = Failure::no_file;  // One that is in `piece` whole is closed.
    bool lacks_slash = false;
    bool is_fallback = false;
    std::string piece;
    std::uint64_t piece_offset = 0;
    std::function<void()> on_return;  // The worker's, throughout.
};

}  // namespace gatehouse::route
