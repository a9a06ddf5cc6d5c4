#pragma once

#include <forward_list>

#include "base/memory/recycled.hpp"
#include "filters/chain.hpp"
#include "proxy/playback.hpp"
#include "proxy/reply.hpp"
#include "proxy/upload.hpp"
#include "proxy/worker_context.hpp"
#include "route/edits/request_edits.hpp"

namespace gatehouse::proxy {

// The filters of one exchange, and what stands between them and its other parts. An exchange without filters
// has none.
//
//   client --> Filtering --> Upload
//   Reply  <-- Filtering <-- UpstreamRequest, Playback, or a response of our own
class Filtering final : filters::Chain::Owner, Pinned, public Recycled<Filtering> {
public:
    class Owner {
    public:
        virtual void on_filters_passed() = 0;
        virtual void on_filter_failure(Failure why, bool is_from_handler) = 0;
        virtual void answer(route::LocalReply response) = 0;
        virtual void play(filters::ResponseSource& source) = 0;
        virtual void reject(Failure why) = 0;
        // The backend's response is not the one that the client gets.
        virtual void drop_calls() = 0;
        virtual void resume_backend() = 0;
        // What is being waited for may have changed, or the reply may have ended.
        virtual void on_progress() = 0;

    protected:
        ~Owner() = default;
    };

    // All of it outlives the filtering.
    struct Context {
        WorkerContext& worker;
        route::Request& request;
        http::StreamLink& client;
        Upload& upload;
        Reply& reply;
        Owner& owner;
        ResponseBodySink& body_sink;
    };

    explicit Filtering(const Context& context);

    // Runs those filters that have not run, first of the claim if there is one, and then any handler.
    void run(const route::RouteMatch& choice);
    // Null unless a filter has chosen one for this route. It lives as long as the filtering.
    const route::Arm* chosen_service() const { return chain_.service ? &chosen_.front() : nullptr; }
    bool is_guarded_alike(const route::Route& fallback) const {
        return chain_.are_unpassed_among(fallback.filters);
    }

    filters::Chain::Keys withheld_credentials() const { return chain_.withheld_credentials(); }

    // Null unless a filter of this route stands before its backend.
    filters::Interceptor* interceptor() const { return chain_.interceptor; }
    // After `wait`, the owner is told again that the filters have passed.
    filters::Interceptor::Verdict consult_interceptor(http::RequestHead& to_backend,
                                                      const route::RequestEdits& edits);
    // Whether what the interceptor was told of the audience still holds for a response from `arm`.
    bool has_same_audience(const route::Arm* arm) const {
        return arm == audiences_arm_ && was_logged_in_ == context_.request.peer.has_connection_login();
    }
    void end_interception() { chain_.interceptor = nullptr; }
    Playback& playback() { return playback_; }

    // Each sends it on to the reply. A backend's is followed by its body through response_body().
    bool watches_response() const { return chain_.watches_response(); }
    void filter(http::ResponseHead& from_backend);
    void filter(route::LocalReply response);

    filters::Body& request_body() { return request_body_; }
    // Null unless the backend's response is being filtered.
    filters::Body* response_body() { return is_from_backend_ ? &response_body_ : nullptr; }

    const telemetry::FilterNotes& notes() const { return chain_.notes; }
    bool is_waiting() const { return chain_.is_waiting(); }
    void interrupt();
    void end(const filters::Ending& ending);

private:
    struct RequestSide final : filters::Body::Neighbours {
        RequestSide(Context& of_exchange, const filters::Messages& filtered)
            : context{of_exchange}, messages{filtered} {}
        void pass_on(std::string_view chunk) override { context.upload.take(chunk); }
        void pass_on_end(const http::Headers& trailers) override;
        void resume_source() override;
        void on_transformer_failed() override { context.owner.reject(Failure::plugin_failed); }
        Context& context;
        const filters::Messages& messages;
    };
    struct ResponseSide final : filters::Body::Neighbours {
        explicit ResponseSide(Context& of_exchange) : context{of_exchange} {}
        void pass_on(std::string_view chunk) override { std::ignore = context.reply.body(chunk); }
        void pass_on_end(const http::Headers& trailers) override { context.reply.end(trailers); }
        void resume_source() override { context.owner.resume_backend(); }
        void on_transformer_failed() override { context.owner.reject(Failure::plugin_failed); }
        Context& context;
    };

    void on_request_passed() override;
    void on_answer(std::string body, std::optional<Failure> cause) override;
    void on_answer(filters::ResponseSource& source) override;
    void on_request_stopped(Failure why) override;
    void on_response_passed() override;
    void on_response_stopped(Failure why) override { context_.owner.reject(why); }

    void start_request();
    void release_request_body();
    void send_whole_response();
    void send_head_without_length();

    Context context_;
    filters::Messages messages_;
    RequestSide request_side_{context_, messages_};
    ResponseSide response_side_{context_};
    filters::Body request_body_{request_side_};
    filters::Body response_body_{response_side_};
    filters::Chain chain_{*this, messages_, request_body_, response_body_, context_.worker.for_filters};
    net::Task start_request_{[this] { start_request(); }};

    net::Task consult_again_{[this] {
        if (chain_.interceptor != nullptr) context_.owner.on_filters_passed();
    }};
    Playback playback_{context_.worker.loop, context_.body_sink};

    std::forward_list<route::Arm> chosen_;
    const route::Arm* audiences_arm_ = nullptr;
    std::string answer_body_;
    int unfiltered_status_ = 0;
    bool was_logged_in_ = false;
    bool is_from_backend_ = false;
};

}  // namespace gatehouse::proxy
