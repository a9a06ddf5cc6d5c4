#include "config/to_toml.hpp"

#include "base/text/json_writer.hpp"
#include "config/units.hpp"

namespace gatehouse::config {

std::string dotted(std::string_view table, std::string_view key) {
    std::string name{table};
    if (!name.empty()) name += '.';
    return key.find_first_of(".\"") == std::string_view::npos ? name.append(key) : name + to_toml(key);
}

std::string to_toml(std::string_view text) {
    TextBuffer quoted;
    JsonWriter{quoted}.string(text);
    return std::string{quoted.view()};
}

std::string to_toml(Duration duration) {
    return duration == forever ? "false" : duration == 0s ? R"("0s")" : to_toml(format_duration(duration));
}

}  // namespace gatehouse::config
