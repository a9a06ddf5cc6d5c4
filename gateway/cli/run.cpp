#include <fmt/core.h>

#include "cli/commands.hpp"
#include "server/daemon.hpp"

namespace gatehouse::cli {

ExitStatus run(const Options& options) {
    server::Daemon daemon{options.config};
    if (config::Diagnostics diagnostics; !daemon.start(diagnostics)) {
        fmt::print(stderr, "{}", diagnostics.full_text());
        return failed;
    }
    daemon.run();
    return done;
}

}  // namespace gatehouse::cli
