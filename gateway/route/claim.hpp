#pragma once

#include <atomic>
#include <memory>

#include "base/memory/pinned.hpp"
#include "route/edits/query_edits.hpp"
#include "route/target.hpp"

namespace gatehouse::route {

struct Routes;

// An app's requests in progress, in the whole process. It outlives the app's versions.
using AppLoad = std::atomic<std::int64_t>;

// What the main file's [defaults.routes] change, which holds in apps too.
struct DefaultEdits {
    HeaderEdits request_headers;
    QueryEdits query;
    HeaderEdits response_headers;
};

// The target that stands for an app among the main file's routes.
struct Claim final : Target {
    std::string_view kind() const override { return "app"; }
    const Claim* claim() const override { return this; }

    // Null if the app is refused. It belongs to the table that has this claim, so a request must not keep it.
    const Routes* routes = nullptr;
    std::shared_ptr<AppLoad> load;
    std::int64_t max_concurrent = 1000;
    std::shared_ptr<const DefaultEdits> default_edits;

    // Of a refused app: as much of its routes as could be read. They serve nothing, but what they would guard
    // and reserve stays so.
    const Routes* remains = nullptr;
    bool may_have_lost_guards = false;

    const Routes* written() const { return routes != nullptr ? routes : remains; }
};

// One request's part of an app's quota, until it leaves. The claim outlives it.
class AppQuotaSlot : Pinned {
public:
    ~AppQuotaSlot() { leave(); }

    [[nodiscard]] bool take(const Claim& claim) {
        load_ = claim.load.get();
        if (++*load_ > claim.max_concurrent) leave();
        return load_ != nullptr;
    }
    void leave() {
        if (load_ != nullptr) --*std::exchange(load_, nullptr);
    }

private:
    AppLoad* load_ = nullptr;
};

}  // namespace gatehouse::route
