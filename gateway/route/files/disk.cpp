#include "route/files/disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "net/tcp/socket.hpp"

namespace gatehouse::route {
namespace {

std::string link_to(const FileDescriptor& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
}

std::string real_path_of(const FileDescriptor& file) {
    std::error_code ignored;
    const std::string path = std::filesystem::read_symlink(link_to(file), ignored);
    return path.empty() || path == "/" ? path : path + '/';
}

Failure why_not_opened() {
    if (net::is_out_of_resources(errno)) return Failure::overloaded;
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP
               ? Failure::no_file
               : Failure::file_unreadable;
}

}  // namespace

bool OpenFile::read(std::uint64_t offset, std::size_t count, std::string& out) const {
    out.resize(count);
    return ::pread(descriptor.get(), out.data(), count, static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(count);
}

// What was found is checked before it is opened, and then that very thing is opened. So neither a link that
// is swapped meanwhile, nor a device or a pipe, can do harm. systemd's sandbox forbids openat2().
Result<OpenFile, Failure> open_within(const std::string& root, const std::string& path) {
    const FileDescriptor folder{::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!folder)
        return why_not_opened() == Failure::overloaded ? Failure::overloaded : Failure::file_unreadable;
    const FileDescriptor found{::openat(folder.get(), ('.' + path).c_str(), O_PATH | O_CLOEXEC)};
    struct stat about {};
    if (!found || ::fstat(found.get(), &about) != 0) return why_not_opened();
    const std::string real_root = real_path_of(folder);
    if (real_root.empty()) return Failure::file_unreadable;
    if (!real_path_of(found).starts_with(real_root)) return Failure::no_file;
    if (S_ISDIR(about.st_mode)) return OpenFile{};
    if (!S_ISREG(about.st_mode)) return Failure::no_file;

    FileDescriptor file{::open(link_to(found).c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) return why_not_opened();
    return OpenFile{
        std::move(file), static_cast<std::uint64_t>(about.st_size), http::Date{1s * about.st_mtim.tv_sec},
        fmt::format(R"("{:x}.{:x}-{:x}")", about.st_mtim.tv_sec, about.st_mtim.tv_nsec, about.st_size)};
}

}  // namespace gatehouse::route
