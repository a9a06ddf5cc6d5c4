#include "base/files.hpp"

#include <fcntl.h>

#include <array>
#include <filesystem>

#include "base/file_descriptor.hpp"

namespace gatehouse {

Result<std::string> read_file(const std::string& path, std::size_t max_mebibytes) {
    const std::string what = "cannot read " + path;
    const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) return system_error(what);
    return read_all(file, max_mebibytes, what);
}

Result<std::string> read_all(const FileDescriptor& file, std::size_t max_mebibytes, const std::string& what) {
    std::string content;
    std::array<char, 65536> piece{};
    while (content.size() <= max_mebibytes << 20U) {
        const ssize_t size = ::read(file.get(), piece.data(), piece.size());
        if (size < 0) return system_error(what);
        if (size == 0) return content;
        content.append(piece.data(), static_cast<std::size_t>(size));
    }
    return Error{what + ": it is larger than " + std::to_string(max_mebibytes) + " MiB"};
}

std::optional<Error> write_all(const FileDescriptor& file, std::string_view content,
                               const std::string& what) {
    while (!content.empty()) {
        const ssize_t written = ::write(file.get(), content.data(), content.size());
        if (written < 0) return system_error(what);
        content.remove_prefix(static_cast<std::size_t>(written));
    }
    return std::nullopt;
}

std::optional<Error> replace_file(const std::string& path, std::string_view content, unsigned mode) {
    const std::string what = "cannot write " + path;
    std::error_code error;
    std::filesystem::create_directories(std::filesystem::path{path}.parent_path(), error);
    if (error) return Error{what + ": " + error.message()};

    const std::string draft = path + ".new";
    const FileDescriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode)};
    if (!file) return system_error(what);
    if (auto failure = write_all(file, content, what)) return failure;
    if (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0) return system_error(what);
    return std::nullopt;
}

}  // namespace gatehouse
