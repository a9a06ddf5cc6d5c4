#include "routing/regex_set.hpp"

#include <re2/set.h>

#include <span>

#include "base/digest.hpp"
#include "base/memory/living.hpp"

namespace gatehouse::routing {
namespace {

// One of an expression's outermost elements, with what repeats it.
std::string_view take_element(std::string_view& rest) {
    static const RE2 token{R"((?s)\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\.|)"
                           R"(\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|.)"};
    static const RE2 repetition{R"((?:[*+?]|\{\d+,?\d*\})*)"};
    re2::StringPiece input{rest.data(), rest.size()};
    for (int depth = 0; !input.empty();) {
        depth += input[0] == '(' ? 1 : input[0] == ')' ? -1 : 0;
        if (!RE2::Consume(&input, token)) input.remove_prefix(1);
        if (depth == 0) break;
    }
    RE2::Consume(&input, repetition);
    const std::string_view element = rest.substr(0, rest.size() - input.size());
    rest.remove_prefix(element.size());
    return element;
}

// Such as ".*" and "[^/]+", up to two.
int wildcards_in(std::string_view source) {
    static const RE2 wildcard{R"((?:\.|\\[CSDW]|\[\^[^\]]*\])\)?(?:[*+]|\{\d+,\}))"};
    re2::StringPiece input{source.data(), source.size()};
    int count = 0;
    while (count < 2 && RE2::FindAndConsume(&input, wildcard)) ++count;
    return count;
}

// Something without a wildcard that is found in every text that matches. It may be empty.
std::string longest_part_of(std::string_view source) {
    static const RE2 only_flags{R"(\(\?[a-zA-Z-]*\))"};
    std::string flags;
    std::string longest;
    std::string part;
    while (!source.empty()) {
        const std::string_view element = take_element(source);
        if (element.starts_with('|')) return "";
        if (RE2::FullMatch({element.data(), element.size()}, only_flags)) flags += element;
        wildcards_in(element) > 0 ? part.assign(flags) : part.append(element);
        if (part.size() > longest.size()) longest = part;
    }
    return longest;
}

}  // namespace

// A new state of an automaton takes time in proportion to its expressions, and a request may need many.
struct RegexSet::Group {
    static constexpr std::size_t max_size = 500;

    static RE2::Options options() {
        RE2::Options options{RE2::Quiet};
        options.set_dot_nl(true);
        return options;
    }

    Group(std::span<const std::string> sources, RE2::Anchor anchor)
        : set{options(), anchor}, size{sources.size()} {
        const auto add = [this](const std::string& source) { return set.Add(source, nullptr) >= 0; };
        is_compiled = std::ranges::all_of(sources, add) && set.Compile();
    }

    RE2::Set set;
    std::size_t size;
    bool is_compiled = false;
};

// With expressions such as ".*word.*", an automaton would need a state for each choice of words that a text
// can have. So it only searches for a part of each.
RegexSet::RegexSet(const std::vector<std::string>& sources) {
    static Living<const Group> living;
    for (const RE2::Anchor anchor : {RE2::ANCHOR_BOTH, RE2::UNANCHORED}) {
        std::vector<std::string> chosen;
        for (std::size_t index = 0; index < sources.size(); ++index) {
            if ((wildcards_in(sources[index]) > 1) != (anchor == RE2::UNANCHORED)) continue;
            chosen.push_back(anchor == RE2::UNANCHORED ? longest_part_of(sources[index]) : sources[index]);
            indexes_.push_back(index);
        }
        for (std::size_t first = 0; first < chosen.size(); first += Group::max_size) {
            const auto some =
                std::span{chosen}.subspan(first, std::min(Group::max_size, chosen.size() - first));
            std::string identity = std::to_string(anchor) + ' ';
            for (const std::string& source : some) identity += std::to_string(source.size()) + ':' + source;
            groups_.push_back(living.find_or_make(sha256(identity), some, anchor));
        }
    }
}

void RegexSet::find(std::string_view text, std::vector<std::size_t>& found) const {
    thread_local std::vector<int> in_group;
    std::size_t first = 0;
    for (const auto& group : groups_) {
        RE2::Set::ErrorInfo error{RE2::Set::kNotCompiled};
        in_group.clear();
        if (group->is_compiled) group->set.Match({text.data(), text.size()}, &in_group, &error);
        for (const int index : in_group) found.push_back(indexes_[first + static_cast<std::size_t>(index)]);
        for (std::size_t index = 0; error.kind != RE2::Set::kNoError && index < group->size; ++index)
            found.push_back(indexes_[first + index]);
        first += group->size;
    }
}

}  // namespace gatehouse::routing
