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

    const auto add_control_command = [&](const std::string& name,
                                         const std::string& description) -> CLI::App& {
        CLI::App& command = add_command(name, description);
        command
            .add_option("--socket", options.socket,
                        "The daemon's control socket; by default the one that belongs to --config")
            ->type_name("PATH");
        command.add_flag("--json", options.json, "Report as JSON on standard output");
        return command;
    };
    CLI::App& deploy_command =
        add_control_command("deploy", "Add an app to the running gateway, or replace it");
    deploy_command.add_option("FILE", options.file, "The app's TOML file")->required()->type_name("");
    const auto set_name = [&](const std::string& name) { options.name = name; };
    deploy_command
        .add_option_function<std::string>("--name", set_name, "By default the file's, without .toml")
        ->type_name("NAME");
    deploy_command.add_option("--instances", options.instances, "Of each of its plugins")
        ->check(CLI::Range(1, 1024))
        ->type_name("K");
    CLI::App& undeploy_command = add_control_command("undeploy", "Remove a deployed app");
    undeploy_command.add_option_function<std::string>("NAME", set_name, "The app")->required()->type_name("");
    CLI::App& status_command = add_control_command("status", "Show what is running");
    status_command.add_option("WHAT", options.subject)->check(CLI::IsMember({"apps"}))->default_val("apps");

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? done : wrong_usage;
    }
    if (run_command.parsed()) return run(options);
    if (check_command.parsed()) return check(options);
    if (deploy_command.parsed()) return deploy(options);
    if (undeploy_command.parsed()) return undeploy(options);
    if (status_command.parsed()) return status(options);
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
