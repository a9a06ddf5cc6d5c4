#include <filesystem>

#include "cli/control_client.hpp"
#include "cli/report.hpp"
#include "server/control/reports.hpp"

namespace gatehouse::cli {

ExitStatus deploy(const Options& options) {
    const std::filesystem::path path = std::filesystem::absolute(options.file).lexically_normal();
    // What is not TOML, and so perhaps not text, is reported here.
    config::Diagnostics diagnostics;
    const config::Document document{path.string(), diagnostics};
    if (!document.is_readable())
        return print_report(options,
                            server::report_of(false, options.file + " is not deployed", diagnostics));

    boost::json::object command{{"command", "deploy"},
                                {"name", options.name.value_or(path.stem().string())},
                                {"path", path.string()},
                                {"text", document.text()}};
    if (options.instances > 0) command["instances"] = options.instances;
    return print_report(options, ask_daemon(options, command));
}

ExitStatus undeploy(const Options& options) {
    return print_report(options,
                        ask_daemon(options, {{"command", "undeploy"}, {"name", options.name.value_or("")}}));
}

}  // namespace gatehouse::cli
