#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/digest.hpp"
#include "base/memory/pinned.hpp"
#include "filters/cache/freshness.hpp"

namespace gatehouse::filters {

// The memory of one cache's bodies, also of those that are still arriving, or evicted and still being sent.
struct BodyBudget {
    const std::size_t limit;
    std::atomic<std::size_t> used{0};
};

// It is filled on one thread, and then immutable.
class StoredBody : Pinned {
public:
    StoredBody(std::shared_ptr<BodyBudget> budget, std::size_t max_size)
        : budget_{std::move(budget)}, max_size_{max_size} {}
    ~StoredBody() { budget_->used -= bytes_.capacity(); }

    // Both are false if there is no room.
    [[nodiscard]] bool reserve(std::size_t size);
    [[nodiscard]] bool append(std::string_view chunk);
    void trim();

    std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

private:
    std::shared_ptr<BodyBudget> budget_;
    std::size_t max_size_;
    std::vector<char> bytes_;
};

// One variant of a URL. Immutable once its body is whole, so workers share it.
class StoredResponse : Pinned {
public:
    // A request as the cache tells it from others for the same URL.
    struct Asking {
        const Sha256& audience;
        const http::RequestHead& to_backend;
    };

    StoredResponse(const http::ResponseHead& response, const Asking& asking, const Freshness& own_freshness,
                   std::shared_ptr<const StoredBody> own_body);

    bool is_for(const Asking& asking) const {
        return audience == asking.audience && selector_ == selector_for(asking.to_backend);
    }
    bool is_same_variant_as(const StoredResponse& other) const {
        return audience == other.audience && selector_ == other.selector_;
    }

    // Without Age and Content-Length. Its views are of this.
    http::ResponseHead head() const;
    // The same, with the fields of a 304 in the place of their namesakes.
    http::ResponseHead head_after(const http::Headers& not_modified) const;
    std::string_view value_of(http::Token token) const;
    std::size_t size() const;

    const Sha256 audience;
    const int status;
    const Freshness freshness;
    const std::shared_ptr<const StoredBody> body;

private:
    Sha256 selector_for(const http::RequestHead& request) const;

    std::string text_;
    std::string_view reason_;
    std::vector<http::Field> fields_;
    Sha256 selector_;
};

}  // namespace gatehouse::filters
