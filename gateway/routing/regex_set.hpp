#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gatehouse::routing {

// Many regular expressions, which a text is put to in a few passes however many they are. Immutable. Sets
// with the same expressions share what was compiled, also between reloads.
class RegexSet {
public:
    RegexSet() = default;
    // Each has compiled as a Regex.
    explicit RegexSet(const std::vector<std::string>& sources);

    // Appends the indexes of those that match the whole text. It may append others too.
    void find(std::string_view text, std::vector<std::size_t>& found) const;

private:
    struct Group;

    std::vector<std::shared_ptr<const Group>> groups_;
    std::vector<std::size_t> indexes_;  // Of the sources, in the order of the groups.
};

}  // namespace gatehouse::routing
