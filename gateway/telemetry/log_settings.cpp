#include "telemetry/log_settings.hpp"

#include <filesystem>

namespace gatehouse::telemetry {
namespace {

std::optional<std::string> parse_output(const config::Setting& setting) {
    auto name = setting.text();
    if (!name || name == "stdout" || name == "stderr") return name;
    auto path = setting.path();
    if (!path) return path;
    const auto folder = std::filesystem::path{*path}.parent_path();
    std::error_code error;
    if (!folder.empty() && !std::filesystem::is_directory(folder, error)) {
        setting.error("the folder " + folder.string() + " does not exist");
    }
    return path;
}

std::optional<std::string> parse_access_output(const config::Setting& setting) {
    return setting.is_false() || setting.text() == "off" ? "" : parse_output(setting);
}

const std::initializer_list<config::EnumValue<LogFormat>> log_formats{{"text", LogFormat::text},
                                                                      {"json", LogFormat::json}};

}  // namespace

LogSettings parse_log(config::Section section) {
    using enum Level;
    LogSettings log;
    section.read_choice({"level", "The least severe events that are logged"}, log.level,
                        {{"debug", debug}, {"info", info}, {"warn", warn}, {"error", error}});
    section.read_choice({"format", "The form of the event log"}, log.format, log_formats);
    section.read_with({"output", "Where events go: stdout, stderr or a file"}, log.output, parse_output);
    section.read_with({"access", "Where access records go: stdout, stderr, a file, or false"}, log.access,
                      parse_access_output);
    section.read_choice({"access_format", "The form of the access log"}, log.access_format, log_formats);
    section.read({"access_query_values", "Logs the values in queries, which may be secrets"},
                 log.access_query_values);
    return log;
}

}  // namespace gatehouse::telemetry
