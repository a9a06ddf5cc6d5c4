#include "filters/body.hpp"

namespace gatehouse::filters {

void Body::hold(Kind kind, std::string so_far, std::optional<http::Headers> trailers_if_ended) {
    kind_ = kind;
    held_ = std::move(so_far);
    has_ended_ = trailers_if_ended.has_value();
    trailers_ = has_ended_ ? std::move(*trailers_if_ended) : http::Headers{};
    is_held_ = true;
    is_replaced_ = is_replaced_ && has_ended_;
}

void Body::release() {
    is_held_ = false;
    if (!held_.empty()) neighbours_.pass_on(std::exchange(held_, {}));
    if (has_ended_) neighbours_.pass_on_end(trailers_);
}

void Body::take(std::string_view chunk) {
    if (has_ended_) return;
    const auto output = transformed(chunk, false);
    if (!output || output->empty()) return;
    if (!is_held_) return neighbours_.pass_on(*output);
    held_ += *output;
    report_if_collected();
}

void Body::end(const http::Headers& trailers) {
    if (has_ended_) return;
    const auto output = transformed({}, true);
    if (!output) return;
    has_ended_ = true;
    if (!is_held_) {
        if (!output->empty()) neighbours_.pass_on(*output);
        return neighbours_.pass_on_end(trailers);
    }
    held_ += *output;
    if (!trailers.empty()) trailers_ = trailers.deep_copy();
    report_if_collected();
}

std::optional<Body::Collected> Body::collect(std::size_t limit, std::function<void(Collected)> on_collected) {
    limit_ = std::min(limit, most_collected);
    if (const auto result = collected()) return result;
    on_collected_ = std::move(on_collected);
    neighbours_.resume_source();
    return std::nullopt;
}

bool Body::replace(std::string content) {
    if (kind_ == Kind::tunnel) return false;
    forget_transformers();
    hold(Kind::ordinary, std::move(content), std::exchange(trailers_, {}));
    return is_replaced_ = true;
}

bool Body::add_transformer(Transformer& transformer) {
    was_offered_a_transformer_ = true;
    if (kind_ != Kind::ordinary) return kind_ != Kind::lost;
    std::string output;
    if ((has_ended_ || !held_.empty()) && !transformer.transform(held_, has_ended_, output)) return false;
    held_ = std::move(output);
    transformers_.push_back(&transformer);
    return true;
}

std::optional<Body::Collected> Body::collected() const {
    if (kind_ == Kind::lost) return Collected::lost;
    if (held().size() > limit_) return Collected::too_large;
    return has_ended_ || kind_ != Kind::ordinary ? std::optional{Collected::whole} : std::nullopt;
}

void Body::report_if_collected() {
    if (const auto result = on_collected_ ? collected() : std::nullopt)
        std::exchange(on_collected_, nullptr)(*result);
}

std::optional<std::string_view> Body::transformed(std::string_view chunk, bool is_last) {
    for (std::size_t index = 0; index < transformers_.size() && (is_last || !chunk.empty()); ++index) {
        std::string& output = scratch_.at(index % 2);
        output.clear();
        if (!transformers_[index]->transform(chunk, is_last, output)) {
            neighbours_.on_transformer_failed();
            return std::nullopt;
        }
        chunk = output;
    }
    return chunk;
}

}  // namespace gatehouse::filters
