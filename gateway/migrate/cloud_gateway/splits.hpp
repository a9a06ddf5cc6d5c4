#pragma once

#include "migrate/cloud_gateway/call.hpp"
#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// Routes with a Weight. Those of one group become one route with a `split`, in the place of the first.
class Splits {
public:
    void add(DraftRoute& route, const Call& weight);
    void join(Draft& draft);

private:
    struct Member {
        DraftRoute* route;
        Call weight;
    };

    static void join(Draft& draft, const std::vector<Member>& members);

    std::map<std::string, std::vector<Member>> groups_;
};

}  // namespace gatehouse::migrate
