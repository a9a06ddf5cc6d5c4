#include "review/schema/schema.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "cli/commands.hpp"

namespace gatehouse::cli {

ExitStatus schema(const Options& options) {
    fmt::print("{}\n", serialize(options.for_app ? review::schema_of_app() : review::schema_of_main_file()));
    return done;
}

}  // namespace gatehouse::cli
