#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.hpp"

namespace gatehouse::cli {
namespace {

ExitStatus dispatch(int argc, char** argv) {
    Options options;
    CLI::App app{"gatehouse: an API gateway", "gatehouse"};
    app.set_version_flag("--version", "gatehouse " GATEHOUSE_VERSION);
    app.require_subcommand(0, 1);

    const auto add_config = [&](CLI::App& to) {
        to.add_option("-c,--config", options.config, "The configuration file")
            ->type_name("FILE")
            ->capture_default_str();
    };
    const auto add_command = [&](const std::string& name, const std::string& description) -> CLI::App& {
        CLI::App& command = *app.add_subcommand(name, description)->group("Commands");
        add_config(command);
        return command;
    };
    add_config(app);

    CLI::App& run_command = add_command("run", "Serve in the foreground");
    run_command.footer("SIGHUP reloads, SIGTERM and SIGINT drain and stop, SIGUSR1 reopens the logs.");
    CLI::App& check_command = add_command(
        "check", "Report every mistake in a configuration, without binding or contacting anything");
    check_command.add_flag("--strict", options.strict, "Fail on warnings too");
    check_command.add_flag("--json", options.json, "Report as JSON on standard output");

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? done : wrong_usage;
    }
    if (run_command.parsed()) return run(options);
    if (check_command.parsed()) return check(options);
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
}

}  // namespace
}  // namespace gatehouse::cli

int main(int argc, char** argv) {
    try {
        return gatehouse::cli::dispatch(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "gatehouse: %s\n", error.what());
        return gatehouse::cli::failed;
    }
}
