#include "route/files/disk_work.hpp"

#include "config/units.hpp"
#include "route/files/media_types.hpp"

namespace gatehouse::route {

void DiskWork::find(const FileSettings& settings, bool ends_with_slash) {
    file = open_within(settings.root, path);
    if (file && !file->descriptor) {
        path += settings.index;
        file = open_within(settings.root, path);
        lacks_slash = !ends_with_slash;
    }
    if (file && !file->descriptor) file = Failure::no_file;

    // A script that is missing must not be answered with a page.
    const bool may_be_a_page = media_type_of(path).value_or("text/html").starts_with("text/html");
    if (!file && file.error() == Failure::no_file && settings.fallback && may_be_a_page) {
        path = *settings.fallback;
        file = open_within(settings.root, path);
        if (file && !file->descriptor) file = Failure::no_file;
        is_fallback = true;
        lacks_slash = false;
    }
    if (file) read(0, file->size);
    if (file && piece.size() == file->size) file->descriptor = {};
}

void DiskWork::read(std::uint64_t offset, std::uint64_t wanted) {
    piece_offset = offset;
    if (!file->read(offset, std::min(wanted, piece_size), piece)) file = Failure::file_unreadable;
}

}  // namespace gatehouse::route
