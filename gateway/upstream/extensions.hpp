#pragma once

// What a plugin can do for a service, as this folder sees it.

#include "upstream/rule.hpp"

namespace gatehouse::upstream {

class CustomRule {
public:
    virtual ~CustomRule() = default;
    virtual RuleMaker prepare(Candidates servers, const std::string& service) const = 0;
};

// On the control thread.
class CustomCheck {
public:
    using OnResult = std::function<void(const std::optional<Error>& problem)>;

    virtual ~CustomCheck() = default;
    // Calls back later, unless the result is destroyed first, which the callback may do.
    virtual std::shared_ptr<void> ask(std::shared_ptr<const Server> server, const std::string& service,
                                      Duration timeout, OnResult on_result) const = 0;
};

// On the control thread.
class ListFilter {
public:
    virtual ~ListFilter() = default;
    virtual Servers choose_from(const Servers& servers, const std::string& service) const = 0;
};

// Finds each by the name in `plugin = "NAME"`. Null after a mistake.
class Extensions {
public:
    virtual std::shared_ptr<const CustomRule> rule(const config::Setting& name) = 0;
    virtual std::shared_ptr<const CustomCheck> check(const config::Setting& name) = 0;
    virtual std::shared_ptr<const ListFilter> list_filter(const config::Setting& name) = 0;

protected:
    ~Extensions() = default;
};

}  // namespace gatehouse::upstream
