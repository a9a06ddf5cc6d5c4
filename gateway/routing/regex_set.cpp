#include "routing/regex_set.hpp"

#include <re2/set.h>

#include <span>

#include "base/digest.hpp"
#include "base/memory/living.hpp"

namespace gatehouse::routing {

// A new state of an automaton takes time in proportion to its expressions, and a request may need many.
struct RegexSet::Group {
    static constexpr std::size_t max_size = 500;

    static RE2::Options options() {
        RE2::Options options{RE2::Quiet};
        options.set_dot_nl(true);
        return options;
    }

    explicit Group(std::span<const std::string> sources) : size{sources.size()} {
        const auto add = [this](const std::string& source) { return set.Add(source, nullptr) >= 0; };
        is_compiled = std::ranges::all_of(sources, add) && set.Compile();
    }

    RE2::Set set{options(), RE2::ANCHOR_BOTH};
    std::size_t size;
    bool is_compiled = false;
};

RegexSet::RegexSet(const std::vector<std::string>& sources) {
    static Living<const Group> living;
    for (std::size_t first = 0; first < sources.size(); first += Group::max_size) {
        const auto some =
            std::span{sources}.subspan(first, std::min(Group::max_size, sources.size() - first));
        std::string identity;
        for (const std::string& source : some) identity += std::to_string(source.size()) + ':' + source;
        groups_.push_back(living.find_or_make(sha256(identity), some));
    }
}

void RegexSet::find(std::string_view text, std::vector<std::size_t>& found) const {
    thread_local std::vector<int> in_group;
    std::size_t first = 0;
    for (const auto& group : groups_) {
        RE2::Set::ErrorInfo error{RE2::Set::kNotCompiled};
        in_group.clear();
        if (group->is_compiled) group->set.Match({text.data(), text.size()}, &in_group, &error);
        for (const int index : in_group) found.push_back(first + static_cast<std::size_t>(index));
        for (std::size_t index = 0; error.kind != RE2::Set::kNoError && index < group->size; ++index)
            found.push_back(first + index);
        first += group->size;
    }
}

}  // namespace gatehouse::routing
