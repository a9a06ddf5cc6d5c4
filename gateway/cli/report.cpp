#include "cli/report.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "base/text/json.hpp"

namespace gatehouse::cli {

ExitStatus print_report(const Options& options, boost::json::object report) {
    const bool ok = report["ok"] == true;
    if (options.json) {
        report.erase("text");
        fmt::print("{}\n", serialize(report));
    } else {
        fmt::print(stderr, "{}", text_of(report["text"]));
        fmt::print(ok ? stdout : stderr, "{}{}\n", ok ? "" : "gatehouse: ", text_of(report["message"]));
    }
    return ok ? done : failed;
}

}  // namespace gatehouse::cli
