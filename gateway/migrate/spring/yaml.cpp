#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <deque>
#include <set>
#include <sstream>
#include <utility>

#include "base/text/text.hpp"
#include "migrate/spring/documents.hpp"

namespace gatehouse::migrate {
namespace {

constexpr std::size_t deepest_yaml = 64;
constexpr std::size_t max_yaml_nodes = 200'000;
constexpr std::size_t max_yaml_bytes = std::size_t{16} << 20U;
constexpr const char* yaml_too_deep = "the settings nest more than 64 deep, or an alias refers to itself";
constexpr const char* yaml_too_large = "the file expands to more than 200,000 nodes or 16 MiB";

struct YamlNode {
    enum class Kind : std::uint8_t { scalar, list, map };

    Kind kind;
    YAML::Mark mark;
    std::string text;
    std::vector<const YamlNode*> children;  // A map's are key, value, key, value...
};

// Builds each document as a graph, in which an alias costs nothing, and then flattens it within bounds.
// Mistakes are thrown, as the parser's own are.
class Flattener final : public YAML::EventHandler {
public:
    explicit Flattener(const std::string& file) : file_{file} {}

    std::vector<Document> documents;

    void OnDocumentStart(const YAML::Mark& mark) override {
        // At some stray characters the parser starts empty documents for ever.
        if (std::exchange(last_start_, mark.pos) == mark.pos)
            throw YAML::ParserException{mark, "this character cannot start a document"};
        anchors_.clear();
        open_ = {&nodes_.emplace_back(YamlNode{YamlNode::Kind::list, mark})};
    }
    void OnDocumentEnd() override {
        const YamlNode& root = *open_.front()->children.at(0);
        if (root.kind == YamlNode::Kind::scalar && root.text.empty()) return;
        if (root.kind != YamlNode::Kind::map)
            throw YAML::ParserException{root.mark, R"(expected settings such as "server.port: 8080")"};
        documents.emplace_back();
        flatten(root, "", root.mark, 0);
    }

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { OnScalar(mark, "", anchor, ""); }
    void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
        open_.back()->children.push_back(anchors_.at(anchor));
    }
    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override {
        add({YamlNode::Kind::scalar, mark, as_utf8(value)}, anchor);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(add({YamlNode::Kind::list, mark}, anchor));
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(add({YamlNode::Kind::map, mark}, anchor));
    }
    void OnSequenceEnd() override { open_.pop_back(); }
    void OnMapEnd() override { open_.pop_back(); }

private:
    YamlNode* add(YamlNode node, YAML::anchor_t anchor) {
        if (open_.size() > deepest_yaml) throw YAML::ParserException{node.mark, yaml_too_deep};
        if (nodes_.size() > max_yaml_nodes) throw YAML::ParserException{node.mark, yaml_too_large};
        YamlNode* const added = &nodes_.emplace_back(std::move(node));
        open_.back()->children.push_back(added);
        if (anchor != YAML::NullAnchor) anchors_[anchor] = added;
        return added;
    }

    void count(const YAML::Mark& mark, std::size_t depth, std::size_t bytes) {
        if (depth > deepest_yaml) throw YAML::ParserException{mark, yaml_too_deep};
        bytes_ += bytes;
        if (++visits_ > max_yaml_nodes || bytes_ > max_yaml_bytes)
            throw YAML::ParserException{mark, yaml_too_large};
    }

    void flatten(const YamlNode& node, const std::string& key, const YAML::Mark& mark, std::size_t depth) {
        count(mark, depth, key.size() + node.text.size());
        if (node.kind == YamlNode::Kind::map) {
            std::set<std::string> taken;
            return flatten_map(node, key, taken, depth);
        }
        if (node.children.empty())
            documents.back().push_back({key, node.text, {file_, static_cast<std::uint32_t>(mark.line + 1)}});
        for (std::size_t index = 0; index < node.children.size(); ++index) {
            const YamlNode& item = *node.children[index];
            flatten(item, fmt::format("{}[{}]", key, index), item.mark, depth + 1);
        }
    }

    // What "<<" merges in gives way to the keys in `taken`.
    void flatten_map(const YamlNode& map, const std::string& key, std::set<std::string>& taken,
                     std::size_t depth) {
        const std::set<std::string> hidden = taken;
        std::vector<const YamlNode*> merged;
        for (std::size_t index = 0; index + 1 < map.children.size(); index += 2) {
            const YamlNode& name = *map.children[index];
            const YamlNode& value = *map.children[index + 1];
            count(name.mark, depth, hidden.size());
            if (name.kind != YamlNode::Kind::scalar)
                throw YAML::ParserException{name.mark, "a key must be text; put it in quotes"};
            if (name.text == "<<" && value.kind == YamlNode::Kind::list) {
                merged.insert(merged.end(), value.children.begin(), value.children.end());
            } else if (name.text == "<<") {
                merged.push_back(&value);
            } else if (!hidden.contains(name.text)) {
                taken.insert(name.text);
                const char* const dot = key.empty() || name.text.starts_with('[') ? "" : ".";
                flatten(value, key + dot + name.text, name.mark, depth + 1);
            }
        }
        for (const YamlNode* const other : merged) {
            count(other->mark, depth + 1, taken.size());
            if (other->kind != YamlNode::Kind::map)
                throw YAML::ParserException{other->mark, R"(only maps can be merged with "<<")"};
            flatten_map(*other, key, taken, depth + 1);
        }
    }

    const std::string& file_;
    std::deque<YamlNode> nodes_;
    std::vector<YamlNode*> open_;
    std::map<YAML::anchor_t, const YamlNode*> anchors_;
    int last_start_ = -1;
    std::size_t visits_ = 0;
    std::size_t bytes_ = 0;
};

// The commonest mistakes, in words that say what to do.
std::string cause_of(const YAML::Exception& error, std::string_view text) {
    namespace said = YAML::ErrorMsg;
    std::string_view line;
    for (int number = 0; number <= error.mark.line; ++number) line = take_until(text, '\n');
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
        return "this line is indented with a tab; use spaces";
    if (error.msg == said::DOC_IN_SCALAR) return "a quote before this place is never closed";
    if (error.msg == said::ALIAS_NOT_FOUND || error.msg.starts_with(said::UNKNOWN_ANCHOR))
        return "a value that starts with * is an alias; put it in quotes";
    if (error.msg == said::MAP_VALUE)
        return "no key can stand here; check the indent, and that the key before has a colon and a plain "
               "space";
    return as_utf8(error.msg);
}

}  // namespace

std::vector<Document> parse_yaml(const std::string& text, const std::string& file, Mistakes& mistakes) {
    // The parser takes a quote that is never closed for a text, unless a document's end follows.
    std::istringstream stream{text + "...\n"};
    Flattener flattener{file};
    try {
        for (YAML::Parser parser{stream}; parser.HandleNextDocument(flattener);) continue;
    } catch (const YAML::Exception& error) {
        const bool is_a_bound = error.msg == yaml_too_deep || error.msg == yaml_too_large;
        const auto last_line = static_cast<int>(std::ranges::count(text, '\n'));
        mistakes.push_back({{file, static_cast<std::uint32_t>(std::min(error.mark.line + 1, last_line))},
                            static_cast<std::uint32_t>(std::max(error.mark.column + 1, 1)),
                            is_a_bound ? error.msg : "not valid YAML: " + cause_of(error, text)});
        return {};
    }
    return std::move(flattener.documents);
}

}  // namespace gatehouse::migrate
