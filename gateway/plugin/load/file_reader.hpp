#pragma once

#include <map>
#include <string>

#include "base/files.hpp"

namespace gatehouse::plugin {

// Reads the files that plugins are made from. A deployed app keeps copies of them.
struct FileReader {
    std::map<std::string, std::string> stand_ins;  // The path of its copy, for each path.
    std::map<std::string, std::string> contents;   // Of all that has been read, by path.

    Result<std::string_view> read(const std::string& path) {
        constexpr std::size_t max_mebibytes = 256;
        if (!contents.contains(path)) {
            const auto copy = stand_ins.find(path);
            auto content = read_file(copy == stand_ins.end() ? path : copy->second, max_mebibytes);
            if (!content) return content.error();
            contents[path] = std::move(*content);
        }
        return std::string_view{contents[path]};
    }
};

}  // namespace gatehouse::plugin
