#include "filters/cache/stored_response.hpp"

#include "base/text/text_buffer.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::filters {
namespace {

using http::Token;

bool is_kept(const http::Field& field) {
    return field.token != Token::content_length && field.token != Token::trailer && !field.is_named("age") &&
           !field.is_named("proxy-authentication-info");
}

// These describe the stored bytes, which a 304 does not change.
bool is_updated(const http::Field& field) {
    return field.token != Token::content_length && field.token != Token::content_encoding &&
           field.token != Token::etag && !field.is_named("content-range") && !field.is_named("content-md5");
}

}  // namespace

bool StoredBody::reserve(std::size_t size) {
    if (size <= bytes_.capacity()) return true;
    if (size > max_size_) return false;
    const std::size_t more = size - bytes_.capacity();
    if ((budget_->used += more) > budget_->limit) {
        budget_->used -= more;
        return false;
    }
    bytes_.reserve(size);
    return true;
}

bool StoredBody::append(std::string_view chunk) {
    const std::size_t size = bytes_.size() + chunk.size();
    if (size > bytes_.capacity() && !reserve(std::max(size, std::min(2 * bytes_.size(), max_size_))))
        return false;
    bytes_.insert(bytes_.end(), chunk.begin(), chunk.end());
    return true;
}

void StoredBody::trim() {
    const std::size_t before = bytes_.capacity();
    bytes_.shrink_to_fit();
    budget_->used -= before - bytes_.capacity();
}

StoredResponse::StoredResponse(const http::ResponseHead& response, const Asking& asking,
                               const Freshness& own_freshness, std::shared_ptr<const StoredBody> own_body)
    : audience{asking.audience},
      status{response.status},
      freshness{own_freshness},
      body{std::move(own_body)} {
    std::size_t size = response.reason.size();
    for (const http::Field& field : response.headers) size += field.name.size() + field.value.size();
    text_.reserve(size);
    const auto keep = [this](std::string_view text) {
        return std::string_view{text_.append(text)}.substr(text_.size() - text.size());
    };

    reason_ = keep(response.reason);
    fields_.reserve(response.headers.size());
    for (const http::Field& field : response.headers) {
        if (is_kept(field))
            fields_.push_back({keep(field.name), keep(field.value), field.token, field.is_one_off});
    }
    selector_ = selector_for(asking.to_backend);
}

// No field holds a line break, so the parts cannot run into each other.
Sha256 StoredResponse::selector_for(const http::RequestHead& request) const {
    TextBuffer text;
    for (const http::Field& vary : fields_) {
        for (std::string_view names = vary.token == Token::vary ? vary.value : ""; !names.empty();) {
            const std::string_view name = trim(take_until(names, ','));
            text << '\n' << name;
            char separator = ':';
            for (const http::Field& field : request.headers) {
                if (!http::is_alias_of(field.name, name)) continue;
                if (!field.is_named(name)) text << '\r' << field.name;
                text << std::exchange(separator, ',') << ' ' << field.value;
            }
        }
    }
    return Sha256::of({text.view()});
}

http::ResponseHead StoredResponse::head() const {
    http::ResponseHead head{.status = status, .reason = reason_};
    for (const http::Field& field : fields_) head.headers.add(field);
    return head;
}

http::ResponseHead StoredResponse::head_after(const http::Headers& not_modified) const {
    http::ResponseHead updated = head();
    updated.headers.remove_if([&](const http::Field& field) {
        return is_updated(field) && not_modified.find(field.name) != nullptr;
    });
    for (const http::Field& field : not_modified) {
        if (is_updated(field)) updated.headers.add_copy(field);
    }
    return updated;
}

std::string_view StoredResponse::value_of(Token token) const {
    const auto field = std::ranges::find(fields_, token, &http::Field::token);
    return field == fields_.end() ? std::string_view{} : field->value;
}

std::size_t StoredResponse::size() const {
    constexpr std::size_t for_the_allocator = 160;
    return sizeof(StoredResponse) + sizeof(StoredBody) + for_the_allocator + text_.capacity() +
           fields_.capacity() * sizeof(http::Field) + body->view().size();
}

}  // namespace gatehouse::filters
