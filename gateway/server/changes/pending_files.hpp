#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/memory/pinned.hpp"
#include "base/result.hpp"

namespace gatehouse::server {

// What a start or a reload does to the disk while it can still be refused. Unless it is committed, destroying
// it leaves the disk as it was.
class PendingFiles : Pinned {
public:
    ~PendingFiles();

    // Writes `content` beside `path`, whose place it takes at commit().
    [[nodiscard]] std::optional<Error> stage(const std::string& path, std::string_view content,
                                             unsigned mode);
    // For a file or folder that is about to be made if it is missing, along with its parents.
    void note_if_missing(std::filesystem::path path);
    void commit();

private:
    std::vector<std::string> staged_;
    std::vector<std::filesystem::path> missing_;
};

}  // namespace gatehouse::server
