#include "payload.hpp"

#include "base/text/text.hpp"

namespace gatehouse::simulation {
namespace {

constexpr std::string_view payload_header = "x-payload";
constexpr std::size_t max_offset = 64_KiB;

const std::string& random_bytes() {
    static const std::string bytes = [] {
        std::minstd_rand engine;
        std::string all(Payload::huge + 2 * max_offset, '\0');
        for (char& byte : all) byte = static_cast<char>(engine() >> 8);
        return all;
    }();
    return bytes;
}

}  // namespace

Payload Payload::draw(Scheduler& scheduler) {
    const std::size_t kind = scheduler.below(200);
    const std::size_t most = kind < 10 ? 1 : kind < 150 ? 300 : kind < 180 ? 20_KiB : 200_KiB;
    return {scheduler.below(max_offset), kind == 199 ? huge : scheduler.below(most)};
}

std::optional<Payload> Payload::of(const http::Headers& headers) {
    const http::Field* const field = headers.find(payload_header);
    if (field == nullptr) return std::nullopt;
    std::string_view text = field->value;
    const auto offset = parse_digits<std::size_t>(take_until(text, ' '));
    return Payload{offset.value_or(0), parse_digits<std::size_t>(text).value_or(0)};
}

void Payload::declare_in(http::Headers& headers) const {
    headers.set(payload_header, headers.arena().join({Digits{offset}, " ", Digits{size}}));
}

std::string_view Payload::bytes() const {
    return std::string_view{random_bytes()}.substr(offset, size);
}

void PayloadCheck::begin(const http::Headers& headers, bool has_body) {
    expected_ = has_body ? Payload::of(headers) : Payload{};
    if (has_body) content_length_ = parse_digits<std::size_t>(headers.value(http::Token::content_length));
}

void PayloadCheck::take(std::string_view chunk) {
    check(!chunk.empty(), "no chunk is empty");
    check(!expected_ || expected_->bytes().substr(size_, chunk.size()) == chunk,
          "a body arrives in order, and once");
    size_ += chunk.size();
    check(size_ <= content_length_.value_or(size_), "a body is no longer than its Content-Length");
}

void PayloadCheck::end() const {
    check(!expected_ || size_ == expected_->size, "a body that ends is whole");
    check(size_ == content_length_.value_or(size_), "a body is as long as its Content-Length");
}

}  // namespace gatehouse::simulation
