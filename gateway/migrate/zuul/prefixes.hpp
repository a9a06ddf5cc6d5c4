#pragma once

#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// What stands before every Zuul route's own pattern: the servlet's context path, and zuul.prefix.
class Prefixes {
public:
    explicit Prefixes(Property root);

    const std::string& context() const { return context_; }
    std::string whole() const { return context_ + global_; }
    // Has the route forward what Zuul forwarded for `pattern`, and say the same in X-Forwarded-Prefix.
    void strip(DraftRoute& route, const std::string& pattern, bool strips_own, Property from) const;
    // The same for [auto_routes].
    void strip_automatic(DraftRoute& route) const;

private:
    std::string context_;
    std::string global_;
    bool strips_global_;
    bool announces_;
};

}  // namespace gatehouse::migrate
