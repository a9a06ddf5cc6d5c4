#include "config/spelling.hpp"

#include "base/json_writer.hpp"
#include "config/units.hpp"

namespace gatehouse::config {

std::string dotted(std::string_view table, std::string_view key) {
    std::string name{table};
    if (!name.empty()) name += '.';
    return key.find_first_of(".\"") == std::string_view::npos ? name.append(key) : name + spelt(key);
}

std::string spelt(std::string_view text) {
    TextBuffer quoted;
    JsonWriter{quoted}.string(text);
    return std::string{quoted.view()};
}

std::string spelt(Duration duration) {
    return duration == forever ? "false" : duration == 0s ? R"("0s")" : spelt(format_duration(duration));
}

}  // namespace gatehouse::config
