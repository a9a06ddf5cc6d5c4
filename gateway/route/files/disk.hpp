#pragma once

// Finding and reading the files that are served. These calls block, so workers never make them.

#include <string>

#include "base/failure.hpp"
#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "http/message/date.hpp"

namespace gatehouse::route {

struct OpenFile {
    // False if the file has fewer bytes there.
    [[nodiscard]] bool read(std::uint64_t offset, std::size_t count, std::string& out) const;

    FileDescriptor descriptor;  // None for a folder.
    std::uint64_t size = 0;
    http::Date modified;
    std::string tag;
};

// A regular file or a folder at `path`, which starts with a slash, if its real place is within `root`.
Result<OpenFile, Failure> open_within(const std::string& root, const std::string& path);

}  // namespace gatehouse::route
