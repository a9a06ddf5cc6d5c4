#pragma once

// Whole small files. These calls block, so workers never make them.

#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"

namespace gatehouse {

Result<std::string> read_file(const std::string& path, std::size_t max_mebibytes = 16);

// In both, `what` begins the error's message.
Result<std::string> read_all(const FileDescriptor& file, std::size_t max_mebibytes, const std::string& what);
[[nodiscard]] std::optional<Error> write_all(const FileDescriptor& file, std::string_view content,
                                             const std::string& what);

// Replaces the file in one step, so that a crash leaves the old content or the new. Makes missing folders.
[[nodiscard]] std::optional<Error> replace_file(const std::string& path, std::string_view content,
                                                unsigned mode);

}  // namespace gatehouse
