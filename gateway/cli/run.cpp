#include <fmt/core.h>

#include "cli/commands.hpp"
#include "net/tcp/socket.hpp"
#include "server/daemon.hpp"

namespace gatehouse::cli {
namespace {

ExitStatus serve(const Options& options) {
    net::prepare_for_many_descriptors();
    server::Daemon daemon{options.config, server::Handover::claim()};
    if (const auto error = daemon.start()) {
        fmt::print(stderr, "{}", error->message);
        return failed;
    }
    daemon.run();
    return done;
}

}  // namespace

ExitStatus run(const Options& options) {
    const ExitStatus status = serve(options);
    // A load or offloaded work that is stuck must neither keep the process nor see its globals destroyed.
    if (!net::ThreadPool::wait_for_all_threads(1s)) std::_Exit(status);
    return status;
}

}  // namespace gatehouse::cli
