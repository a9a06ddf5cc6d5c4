#include "net/loop/file_watch.hpp"

#include <sys/stat.h>

#include <utility>

namespace gatehouse::net {
namespace {

constexpr Duration period = 500ms;

}  // namespace

FileWatch::FileWatch(Loop& loop, std::vector<std::string> paths, std::function<void()> on_change)
    : paths_{std::move(paths)}, on_change_{std::move(on_change)}, timer_{loop.timers(), [this] { look(); }} {
    timer_.start(period);
}

std::vector<FileWatch::Stamp> FileWatch::stamps() const {
    std::vector<Stamp> all;
    for (const std::string& path : paths_) {
        struct stat file {};
        ::stat(path.c_str(), &file);
        all.push_back({static_cast<std::int64_t>(file.st_ino), file.st_size, file.st_ctim.tv_sec,
                       file.st_ctim.tv_nsec});
    }
    return all;
}

void FileWatch::look() {
    timer_.start(period);
    const std::vector<Stamp> before = std::exchange(seen_, stamps());
    if (before != seen_) on_change_();
}

}  // namespace gatehouse::net
