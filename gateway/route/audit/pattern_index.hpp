#pragma once

#include <map>
#include <memory>

#include "routing/pattern.hpp"

namespace gatehouse::route {

// Values filed under patterns, so that those which may share a path with another pattern are found without
// trying them all.
template <typename T>
class PatternIndex {
public:
    // The one value of all patterns that begin alike, up to their first "**".
    T& operator[](const routing::Pattern& pattern) {
        Node* node = &root_;
        for (const routing::Pattern::Part& part : pattern.parts()) {
            if (part.kind == Kind::any_segments) return node->with_stars_here;
            std::unique_ptr<Node>& next =
                node->children[part.kind == Kind::literal ? part.text : any_segment];
            if (!next) next = std::make_unique<Node>();
            node = next.get();
        }
        return node->ending_here;
    }

    // Calls `visit` with values until it returns true, and tells whether it has.
    template <typename Visit>
    bool any_beside(const routing::Pattern& pattern, Visit visit) const {
        return any_from(root_, pattern.parts(), visit);
    }

    // The same for the patterns that may match a path, in any letter case.
    template <typename Visit>
    bool any_matching(const routing::Path& path, Visit visit) const {
        return any_along(root_, path.segments, visit);
    }

private:
    using Kind = routing::Pattern::Kind;
    static constexpr const char* any_segment = "";

    struct Caseless {
        using is_transparent = void;
        bool operator()(std::string_view a, std::string_view b) const {
            return std::ranges::lexicographical_compare(a, b, {}, to_lower, to_lower);
        }
    };
    struct Node {
        std::map<std::string, std::unique_ptr<Node>, Caseless> children;
        T ending_here;
        T with_stars_here;
    };

    template <typename Visit>
    static bool any_from(const Node& node, std::span<const routing::Pattern::Part> rest, Visit& visit) {
        const bool stretches = !rest.empty() && rest.front().kind == Kind::any_segments;
        if (visit(node.with_stars_here) || ((rest.empty() || stretches) && visit(node.ending_here)))
            return true;
        if (rest.empty()) return false;
        const auto go_down = [&](const auto& child) {
            return any_from(*child.second, rest.subspan(stretches ? 0 : 1), visit);
        };
        if (rest.front().kind != Kind::literal) return std::ranges::any_of(node.children, go_down);
        return any_child(node, rest.front().text, go_down);
    }

    template <typename Visit>
    static bool any_along(const Node& node, std::span<const routing::Segment> rest, Visit& visit) {
        const auto go_down = [&](const auto& child) {
            return any_along(*child.second, rest.subspan(1), visit);
        };
        return visit(node.with_stars_here) ||
               (rest.empty() ? visit(node.ending_here) : any_child(node, rest.front().text, go_down));
    }

    template <typename Visit>
    static bool any_child(const Node& node, std::string_view segment, Visit& visit) {
        return std::ranges::any_of(std::array<std::string_view, 2>{segment, any_segment},
                                   [&](std::string_view text) {
                                       const auto child = node.children.find(text);
                                       return child != node.children.end() && visit(*child);
                                   });
    }

    Node root_;
};

}  // namespace gatehouse::route
