#pragma once

#include "setup/dry_run/dry_run.hpp"

namespace gatehouse::setup {

// The [[tests]] of one file, which must outlive them.
class RouteTests {
public:
    // The diagnostics of the file that is to blame for what became of a request.
    using Blame = std::function<config::Diagnostics&(const route::RouteMatch&)>;

    RouteTests(config::Section& root, const std::vector<ListenerSettings>& listeners);
    static void check_form(config::Section& root, const std::vector<ListenerSettings>& listeners) {
        root.find({"tests", "Requests, and what must become of them"});
        const RouteTests unused{root, listeners};
    }

    // Reports each expectation that is not met as an error, at its place. An app's names start with `scope`.
    void run(const DryRunContext& context, const std::string& scope, const Blame& blame) const;

private:
    struct Test {
        TestRequest test_request;
        std::optional<config::Setting> route;
        std::optional<config::Setting> service;
        std::optional<config::Setting> forwards;
        std::vector<config::Setting> filters;
    };

    std::vector<Test> tests_;
};

}  // namespace gatehouse::setup
