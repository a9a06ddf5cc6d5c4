#include "routing/regex_samples.hpp"

#include <algorithm>

#include "base/text/text.hpp"
#include "routing/regex.hpp"

namespace gatehouse::routing {
namespace {

using Samples = std::vector<std::string>;

constexpr std::size_t max_samples = 64;

// Where all pairs would be too many, each of either still comes once.
Samples one_after_the_other(const Samples& starts, const Samples& ends) {
    if (starts.empty() || ends.empty()) return {};
    const std::size_t pairs = starts.size() * ends.size();
    const bool has_room = pairs <= max_samples;
    Samples both;
    for (std::size_t index = 0; index < (has_room ? pairs : std::max(starts.size(), ends.size())); ++index)
        both.push_back(starts[(has_room ? index / ends.size() : index) % starts.size()] +
                       ends[index % ends.size()]);
    return both;
}

Samples members_of(std::string_view character_class) {
    static const std::array<std::string_view, 4> kinds{"xabcdefghijklmnopqrstuvwyz", "1023456789",
                                                       "XABCDEFGHIJKLMNOPQRSTUVWYZ",
                                                       "-_.~!$&'()*+,=:@/ []{}|^<>\"`"};
    const auto regex = Regex::compile(std::string{character_class});
    Samples members;
    for (const std::string_view kind : kinds) {
        const auto* const member = std::ranges::find_if(kind, [&](const char& c) {
            return regex && regex->matches({&c, 1});
        });
        if (member != kind.end() && (members.empty() || kind != kinds.back()))
            members.emplace_back(1, *member);
    }
    return members.empty() ? Samples{"\u00e9"} : members;
}

class Sampler {
public:
    explicit Sampler(std::string_view source) : rest_{source} {}

    Samples alternatives() {
        Samples all = sequence();
        while (skip("|")) std::ranges::move(sequence(), std::back_inserter(all));
        return all;
    }

private:
    Samples sequence() {
        Samples all{""};
        while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')')
            all = one_after_the_other(all, repeated(atom()));
        return all;
    }

    Samples atom() {
        if (skip("(")) return group();
        if (skip("\\Q")) {
            const std::string_view quoted = take(rest_.find("\\E"));
            skip("\\E");
            return {std::string{quoted}};
        }
        if (skip("^") || skip("$") || skip("\\A") || skip("\\z") || skip("\\b") || skip("\\B")) return {""};
        if (rest_.starts_with('[')) return members_of(take(class_length()));
        if (rest_.starts_with('.')) return members_of(take(1));
        if (rest_.starts_with('\\') && rest_.size() > 1 && alphanumerics.has(rest_[1])) {
            const bool has_name = rest_[1] == 'p' || rest_[1] == 'P' || rest_[1] == 'x';
            const std::size_t size = !has_name                   ? 2
                                     : rest_.substr(2, 1) == "{" ? rest_.find('}') + 1
                                     : rest_[1] == 'x'           ? 4
                                                                 : 3;
            return members_of(take(size));
        }
        skip("\\");
        return {std::string{take(1)}};
    }

    Samples group() {
        if (skip("?")) {
            take(rest_.find_first_of(":>)"));
            if (take(1) == ")") return {""};
        }
        Samples inner = alternatives();
        skip(")");
        return inner;
    }

    Samples repeated(Samples once) {
        std::size_t least = 1;
        if (skip("*") || skip("?")) {
            least = 0;
        } else if (rest_.starts_with('{') && decimal_digits.run_length(rest_.substr(1)) > 0) {
            const std::string_view range = take(rest_.find('}')).substr(1);
            least = parse_digits<std::size_t>(range.substr(0, range.find(','))).value_or(1);
            skip("}");
        } else if (!skip("+")) {
            return once;
        }
        skip("?");
        for (std::string& sample : once) {
            const std::string one = sample;
            for (std::size_t count = 1; count < least; ++count) sample += one;
        }
        if (least == 0) once.emplace_back();
        return once;
    }

    std::size_t class_length() const {
        std::size_t at = rest_.starts_with("[^") ? 2 : 1;
        do {
            const std::size_t name_end =
                rest_.substr(at).starts_with("[:") ? rest_.find(":]", at) : std::string_view::npos;
            at = name_end != std::string_view::npos ? name_end + 2
                                                    : at + (rest_.substr(at, 1) == "\\" ? 2 : 1);
        } while (at < rest_.size() && rest_[at] != ']');
        return at + 1;
    }

    std::string_view take(std::size_t size) {
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

    std::string_view rest_;
};

}  // namespace

std::vector<std::string> samples_of_regex(std::string_view source) {
    return Sampler{source}.alternatives();
}

}  // namespace gatehouse::routing
