#pragma once

#include "base/memory/recycled.hpp"
#include "filters/cache/cache.hpp"

namespace gatehouse::filters {

// One request's dealings with a cache. As a filter it only takes its place as the route's interceptor.
class CacheTransaction final : public StreamFilterOf<Cache>, Interceptor, public Recycled<CacheTransaction> {
public:
    using StreamFilterOf::StreamFilterOf;

private:
    Step on_request() override;
    void stamp(http::Headers& response) override;
    void on_end(const Ending& ending) override;

    // On the way there.
    Verdict on_backend_request(http::RequestHead& to_backend, const Audience& audience,
                               net::Task& ask_again) override;
    bool begin(const http::RequestHead& to_backend);
    void choose_variant(const http::RequestHead& to_backend);
    void ask_owner(bool would_lead, net::Task& ask_again);
    Verdict forward(http::RequestHead& to_backend);
    Store::Key key_of(std::string_view path, std::string_view query) const;

    // On the way back.
    void forbid_storing() override { is_for_another_audience_ = true; }
    Verdict on_backend_response(http::ResponseHead& response, const http::RequestHead& to_backend) override;
    bool is_about_another_version(const http::Headers& not_modified) const;
    void on_backend_body(std::string_view chunk) override;
    void on_backend_flow(http::Flow flow) override;
    void on_client_too_slow();
    void on_backend_end(const http::Headers& trailers) override;
    bool stands_in() override;
    bool has_good_answer() const;
    void invalidate(const http::Headers& response) const;
    void revalidate(const http::ResponseHead& not_modified, const http::RequestHead& to_backend);
    std::optional<Freshness> freshness_of(const http::ResponseHead& response) const;
    void conclude(std::shared_ptr<const StoredResponse> added);

    // As the source of a stored response.
    http::ResponseHead response_head() override;
    Piece next(net::Task& /*try_again*/) override { return Piece::take_from(unsent_); }

    void note(Outcome outcome, std::string_view cache_status);
    TimePoint now() const;

    Store::Key key_;
    Audience audience_;
    http::CacheControl request_directives_;
    bool has_begun_ = false;
    bool is_for_another_audience_ = false;
    bool is_asking_again_ = false;
    bool is_revalidating_ = false;
    bool may_store_ = false;
    TimePoint asked_at_;
    Store::Conclusion conclusion_;
    std::optional<Outcome> outcome_;
    std::string_view cache_status_;

    std::optional<Store::Reply> reply_;            // The owner's last, or what the worker recalls.
    std::shared_ptr<CacheTransaction*> listener_;  // While it waits for a reply.
    std::optional<net::Timer> timeout_;

    std::shared_ptr<const StoredResponse> stored_;
    std::shared_ptr<const StoredResponse> arriving_;
    std::shared_ptr<StoredBody> arriving_body_;
    std::optional<net::Timer> slow_client_;  // It runs while the client holds the arriving body up.
    Duration time_left_for_client_{};
    std::optional<http::ResponseHead> revalidated_head_;
    std::string_view unsent_;
};

}  // namespace gatehouse::filters
