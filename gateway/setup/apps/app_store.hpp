#pragma once

// Deployed apps in state_dir. Every release must read what an earlier one wrote:
//
//   apps/NAME.json
//       {"format": 1, "path": "...", "text": "...", "instances": null, "files": {"PATH": "DIGEST"},
//        "claim": {"hosts": [], "prefix": "", "services": []}}
//   apps/NAME.claim
//       {"format": 1, "claim": {...}}, so that damage to the above costs only this app
//   apps/NAME.files/DIGEST
//       a copy of the file at PATH
//
// "claim" may be missing, and is read whatever the format.

#include "setup/apps/app.hpp"

namespace gatehouse::setup {

// Also those that cannot be read, which are left as they are for a release that can.
std::vector<AppSource> read_stored_apps(const std::string& state_dir);
// After a crash, the earlier version is whole or this one is. It fills in `kept_files`.
[[nodiscard]] std::optional<Error> store_app(const std::string& state_dir, AppSource& source,
                                             const plugin::FileReader& files);
[[nodiscard]] std::optional<Error> remove_stored_app(const std::string& state_dir, const std::string& name);

}  // namespace gatehouse::setup
