#pragma once

#include "routing/path.hpp"

namespace gatehouse::routing {

// What a lenient backend may take a path for. It was never sent, and ignores letter case.
struct Reading {
    Path path;
    bool lacks_host = false;  // Its first segment was taken for one.
    bool climbs = false;      // It has a "..", so it may lead anywhere once a route has edited the path.
    bool lacks_suffix = false;
};

// Lenient backends take what follows two slashes for a host, decode twice, trim blanks and final dots from
// segments, read what is not UTF-8 as Latin-1, or ignore a suffix, such as ".json" or what follows
// "/admin.php". Usually that changes nothing, and then there is no reading.
std::span<const Reading> lenient_readings(const Path& path, Arena& arena);

// Whether ignoring letter case could matter to a pattern in lower case.
bool has_capitals(const Path& path);

}  // namespace gatehouse::routing
