#include "server/changes/pending_files.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

namespace fs = std::filesystem;

std::string staged_path_of(const std::string& path) {
    return path + ".pending";
}

}  // namespace

PendingFiles::~PendingFiles() {
    std::error_code ignored;
    for (const std::string& path : staged_) fs::remove(staged_path_of(path), ignored);
    // A folder's content sorts after it. What is not empty has been put to use by somebody else.
    std::ranges::sort(missing_, std::greater{});
    for (const fs::path& path : missing_) {
        if (fs::is_empty(path, ignored)) fs::remove(path, ignored);
    }
}

std::optional<Error> PendingFiles::stage(const std::string& path, std::string_view content, unsigned mode) {
    note_if_missing(fs::path{path}.parent_path());
    staged_.push_back(path);
    return replace_file(staged_path_of(path), content, mode);
}

void PendingFiles::note_if_missing(fs::path path) {
    std::error_code ignored;
    while (!path.empty() && fs::symlink_status(path, ignored).type() == fs::file_type::not_found) {
        missing_.push_back(path);
        path = path.parent_path();
    }
}

void PendingFiles::commit() {
    for (const std::string& path : staged_) {
        std::error_code error;
        fs::rename(staged_path_of(path), path, error);
        if (error) log::error("cannot write {}: {}", path, error.message());
    }
    missing_.clear();
}

}  // namespace gatehouse::server
