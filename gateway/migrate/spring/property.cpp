#include "migrate/spring/property.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "config/units.hpp"
#include "migrate/spring/live_text.hpp"

namespace gatehouse::migrate {

std::string relaxed_name(std::string_view name) {
    std::string relaxed = lower_case(name);
    std::erase_if(relaxed, [](char c) { return c == '-' || c == '_'; });
    return relaxed;
}

std::optional<bool> parse_spring_boolean(std::string_view text) {
    if (lists("true,yes,on,1", text)) return true;
    return lists("false,no,off,0", text) ? std::optional{false} : std::nullopt;
}

std::optional<std::int64_t> parse_spring_integer(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    // Java's int is the widest that is read, which also keeps products of two from overflowing.
    const auto number = parse_digits<std::uint32_t>(relaxed_name(text));
    if (!number || *number > 1U << 31U || text.find('-', 1) != std::string_view::npos) return std::nullopt;
    return is_negative ? -std::int64_t{*number} : std::int64_t{*number};
}

std::optional<Duration> parse_spring_duration(std::string_view text, Duration unit) {
    if (const auto count = parse_spring_integer(text)) return *count * unit;
    if (starts_ignoring_case(text, "PT")) text.remove_prefix(2);
    return text.empty() ? std::nullopt : config::parse_duration(text);
}

std::optional<std::uint64_t> parse_spring_size(std::string_view text) {
    if (const auto bytes = parse_digits<std::uint64_t>(text)) return bytes;
    std::string size = upper_case(text);
    if (size.size() < 2) return std::nullopt;
    if (CharSet{"KMGT"}.has(size[size.size() - 2])) size.insert(size.size() - 1, "i");
    return config::parse_size(size);
}

const PropertyNode& Property::node() const {
    static const PropertyNode absent;
    return node_ == nullptr ? absent : *node_;
}

Property Property::operator[](std::string_view names) const {
    PropertyNode* node = node_;
    while (node != nullptr && !names.empty()) {
        const std::string name{take_until(names, '.')};
        const auto child = node->children.find(relaxed_name(name));
        if (child == node->children.end() && std::ranges::count(node->names_asked_for, name) == 0)
            node->names_asked_for.push_back(name);
        node = child == node->children.end() ? nullptr : &child->second;
    }
    return Property{node};
}

std::vector<Property> Property::children() const {
    if (node_ == nullptr) return {};
    std::map<std::tuple<std::size_t, std::size_t, std::size_t>, Property> in_order;
    for (auto& [name, child] : node_->children)
        in_order[{child.index.value_or(SIZE_MAX), SIZE_MAX - child.document, child.arrival}] =
            Property{&child};
    std::vector<Property> children;
    children.reserve(in_order.size());
    for (const auto& [order, child] : in_order) children.push_back(child);
    return children;
}

std::string Property::live() const {
    const std::vector<std::string> trimmed = split_words(node().value.value_or(""), '\0');
    return trimmed.empty() ? "" : trimmed.front();
}

std::string Property::text() const {
    return plain_text(live());
}

std::optional<bool> Property::boolean() const {
    const auto value = parse_spring_boolean(text());
    judge_as("true or false", value.has_value());
    return value;
}

std::optional<std::int64_t> Property::integer() const {
    const auto value = parse_spring_integer(text());
    judge_as("a whole number", value.has_value());
    return value;
}

std::optional<Duration> Property::duration(Duration unit) const {
    const auto value = parse_spring_duration(text(), unit);
    judge_as("a duration", value.has_value());
    return value;
}

std::optional<std::uint64_t> Property::size() const {
    const auto value = parse_spring_size(text());
    judge_as("a size", value.has_value());
    return value;
}

std::vector<std::string> Property::words() const {
    translated();
    std::vector<std::string> words = split_words(live());
    for (const Property& item : children()) {
        if (!item.has_value()) item.left_out("it is not a text");
        if (!item.live().empty()) words.push_back(item.live());
    }
    return words;
}

void Property::judge_as(std::string_view type, bool is_one) const {
    if (is_one) return translated();
    left_out(text().find("${") == std::string::npos
                 ? fmt::format("it is not {}, so the default holds; correct it and import again", type)
                 : "its placeholder has no value, so the default holds; give it one with --set");
}

void Property::never_used(const std::string& note) const {
    if (node_ == nullptr) return;
    for (const Property& child : children()) child.never_used(note);
    node_->verdict = Verdict::left_out;
    node_->note = note;
}

void Property::judge(Verdict verdict, const std::string& note) const {
    if (node_ == nullptr) return;
    for (auto& [name, child] : node_->children) Property{&child}.judge(verdict, note);
    if (verdict > node_->verdict || (verdict == node_->verdict && node_->note.empty())) {
        node_->verdict = verdict;
        node_->note = note;
    } else if (verdict == Verdict::changed && node_->verdict == verdict &&
               node_->note.find(note) == std::string::npos) {
        node_->note += "; also, " + note;
    }
}

}  // namespace gatehouse::migrate
