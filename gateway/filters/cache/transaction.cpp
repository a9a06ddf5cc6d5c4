#include "filters/cache/transaction.hpp"

#include "filters/worker_context.hpp"
#include "http/message/conditional.hpp"
#include "http/message/grpc.hpp"
#include "http/message/header_names.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::filters {

using http::Token;

StreamFilter::Step CacheTransaction::on_request() {
    context.interceptor = this;
    return Step::done;
}

Interceptor::Verdict CacheTransaction::on_backend_request(http::RequestHead& to_backend,
                                                          const Audience& audience, net::Task& ask_again) {
    using enum Store::Reply::Kind;
    audience_ = audience;
    if (std::exchange(is_asking_again_, false)) return forward(to_backend);
    if (!std::exchange(has_begun_, true) && !begin(to_backend)) {
        note("bypass", "fwd=bypass");
        return Verdict::forward;
    }
    choose_variant(to_backend);
    if (stored_ && stored_->freshness.satisfies(request_directives_, now())) {
        conclusion_.is_abandoned = true;
        conclude(nullptr);
        note("hit", "hit");
        return Verdict::answer;
    }

    // Only a call for the whole of it can serve those who would wait.
    const bool is_for_whole =
        to_backend.method == "GET" && (stored_ || !to_backend.headers.has(Token::range));
    const bool is_uncacheable =
        reply_ && reply_->resource &&
        now() < reply_->resource->is_uncacheable_until.at(audience_.is_personal ? 1 : 0);
    const bool would_lead = is_for_whole && !is_uncacheable && !request_directives_.only_if_cached &&
                            !request_directives_.no_cache;
    if (!reply_ || (reply_->kind == news && would_lead)) {
        ask_owner(would_lead, ask_again);
        return Verdict::wait;
    }
    note("miss", stored_ ? "fwd=stale" : audience_.is_personal ? "fwd=miss; detail=personal" : "fwd=miss");
    return request_directives_.only_if_cached ? Verdict::not_cached : forward(to_backend);
}

// False if the cache has no part in answering it.
bool CacheTransaction::begin(const http::RequestHead& to_backend) {
    const Messages& messages = context.messages;
    const http::Headers& headers = to_backend.headers;
    if (filter.obeys_clients) request_directives_ = http::CacheControl::of(headers);
    if ((to_backend.method != "GET" && to_backend.method != "HEAD") || to_backend.has_body ||
        to_backend.is_websocket || request_directives_.no_store || headers.has(Token::if_match) ||
        headers.has(Token::if_unmodified_since) ||
        std::ranges::any_of(headers, http::is_method_override, &http::Field::name))
        return false;

    key_ = key_of(messages.head.path, messages.head.query);
    if (auto known = filter.store->recall(context.worker.index, key_))
        reply_ = {Store::Reply::Kind::news, std::move(known)};
    return true;
}

void CacheTransaction::choose_variant(const http::RequestHead& to_backend) {
    stored_ = nullptr;
    if (!reply_ || !reply_->resource) return;
    const Resource& resource = *reply_->resource;
    const auto fitting = std::ranges::find_if(resource.variants, [&](const auto& variant) {
        return (!audience_.is_personal || variant->freshness.is_for_everybody) &&
               variant->is_for({audience_.digest, to_backend});
    });
    if (fitting == resource.variants.end()) return;
    stored_ = *fitting;
    if (!resource.was_used.load(std::memory_order_relaxed)) resource.was_used = true;
}

void CacheTransaction::ask_owner(bool would_lead, net::Task& ask_again) {
    net::Loop& loop = context.worker.loop;
    if (!timeout_) {
        timeout_.emplace(loop.timers(), [this, &loop, &ask_again] {
            listener_ = nullptr;
            reply_ = {Store::Reply::Kind::goes_alone, reply_ ? reply_->resource : nullptr};
            loop.defer(ask_again);
        });
        timeout_->start(filter.collapse_timeout);
    }
    const std::uint64_t version = reply_ && reply_->resource ? reply_->resource->version : 0;
    listener_ = std::make_shared<CacheTransaction*>(this);
    filter.store->ask(key_, {context.worker.index, would_lead ? std::optional{version} : std::nullopt, now()},
                      [listener = std::weak_ptr{listener_}, &store = *filter.store, key = key_,
                       worker = context.worker.index, &loop, &ask_again](const Store::Reply& reply) {
                          const bool leads = reply.kind == Store::Reply::Kind::leads;
                          const auto self = listener.lock();
                          if (!self && leads)
                              store.conclude(worker, key, {.has_led = true, .is_abandoned = true});
                          if (!self) return;
                          (*self)->reply_ = reply;
                          (*self)->conclusion_.has_led = leads;
                          loop.defer(ask_again);
                      });
}

Interceptor::Verdict CacheTransaction::forward(http::RequestHead& to_backend) {
    asked_at_ = now();
    conclusion_.stamp = filter.store->stamp_of(key_);
    conclusion_.is_personal = audience_.is_personal;
    may_store_ = to_backend.method == "GET";
    if (!stored_ || !may_store_) return Verdict::forward;

    // The client's own conditions are met from whatever the cache ends up with.
    const std::string_view tag = stored_->value_of(Token::etag);
    const std::string_view modified = stored_->value_of(Token::last_modified);
    is_revalidating_ = !tag.empty() || !modified.empty();
    if (!is_revalidating_) return Verdict::forward;
    http::Headers& headers = to_backend.headers;
    headers.remove(Token::if_none_match);
    headers.remove(Token::if_modified_since);
    if (!tag.empty()) headers.add(Token::if_none_match, headers.arena().copy(tag));
    if (!modified.empty()) headers.add(Token::if_modified_since, headers.arena().copy(modified));
    return Verdict::forward;
}

// The host as it was written, and a trusted proxy's, since a backend may put either into its answer.
Store::Key CacheTransaction::key_of(std::string_view path, std::string_view query) const {
    const Messages& messages = context.messages;
    TextBuffer text;
    for (const std::string_view authority : {messages.head.authority, context.public_authority}) {
        for (const char letter : authority) text << to_lower(letter);
        text << ' ';
    }
    return Sha256::of({secret_salt(), messages.scheme, " ", text.view(), path, query});
}

http::ResponseHead CacheTransaction::head() {
    http::ResponseHead head = revalidated_head_ ? std::move(*revalidated_head_) : stored_->head();
    if (!revalidated_head_)
        head.headers.add("age", head.headers.arena().copy(
                                    Digits{static_cast<std::uint64_t>(stored_->freshness.age(now()) / 1s)}));
    const std::string_view body = stored_->body->view();
    const http::Slice slice = http::fit_to_request(head, body.size(), context.messages.head);
    unsent_ = body.substr(slice.offset, slice.size);
    return head;
}

ResponseSource::Piece CacheTransaction::next(net::Task& /*try_again*/) {
    const std::string_view bytes = unsent_.substr(0, 32_KiB);
    unsent_.remove_prefix(bytes.size());
    return {bytes.empty() ? Piece::Kind::end : Piece::Kind::bytes, bytes};
}

// The look-up is over. Holding on to the resource would let workers recall it after it has been replaced.
void CacheTransaction::note(Outcome outcome, std::string_view cache_status) {
    outcome_ = outcome;
    cache_status_ = cache_status;
    context.notes.cache = outcome.name;
    reply_.reset();
    listener_ = nullptr;
    if (timeout_) timeout_->stop();
}

void CacheTransaction::stamp(http::Headers& response) {
    if (outcome_)
        response.add("cache-status", response.arena().join({filter.gateway_name, "; ", cache_status_}));
}

void CacheTransaction::on_end(const Ending& /*ending*/) {
    listener_ = nullptr;
    timeout_.reset();
    conclusion_.is_abandoned = true;
    conclude(nullptr);
    if (outcome_) filter.count(*outcome_);
}

TimePoint CacheTransaction::now() const {
    return context.worker.loop.now();
}

}  // namespace gatehouse::filters
