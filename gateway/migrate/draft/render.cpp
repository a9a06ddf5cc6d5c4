#include <fmt/core.h>

#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "config/to_toml.hpp"
#include "migrate/draft/toml.hpp"

namespace gatehouse::migrate {
namespace {

constexpr std::size_t line_width = 110;

// In the order of the file. A group has a section for each of its tables.
struct Heading {
    std::string_view key;
    bool is_group;
};
constexpr auto headings = std::to_array<Heading>({{"gateway", false},
                                                  {"limits", false},
                                                  {"listeners", true},
                                                  {"discovery", true},
                                                  {"defaults", true},
                                                  {"services", true},
                                                  {"filters", true},
                                                  {"breakers", true},
                                                  {"bulkheads", true},
                                                  {"routes", true},
                                                  {"auto_routes", false}});

std::string on_one_line(std::string_view text) {
    TextBuffer out;
    append_on_one_line(out, text);
    return std::string{out.view()};
}

class Renderer {
public:
    std::string file(const Toml& root) {
        comment_lines(root.comment);
        for (const Heading& heading : headings) {
            const Toml* const table = root.find(heading.key);
            if (table == nullptr || table->children.empty()) continue;
            if (!heading.is_group) {
                section(fmt::format("[{}]", heading.key), *table);
                continue;
            }
            for (const Toml& member : table->children)
                section(fmt::format("[{}.{}]", heading.key, key_text(member.key)), member);
        }
        if (const Toml* const tests = root.find("tests")) {
            for (const Toml& test : tests->children) section("[[tests]]", test);
        }
        return std::move(text_);
    }

private:
    void section(const std::string& heading, const Toml& table) {
        text_ += '\n';
        comment_lines(table.comment);
        line(heading, table.is_commented_out);
        for (const Toml& child : table.children)
            entry(key_text(child.key), child, table.is_commented_out || child.is_commented_out);
    }

    void entry(const std::string& key, const Toml& value, bool is_off) {
        std::string whole = key + " = " + value.inline_text();
        if (!value.comment.empty() && whole.size() + value.comment.size() + 4 <= line_width) {
            whole += "  # " + on_one_line(value.comment);
        } else {
            comment_lines(value.comment);
        }
        if (whole.size() <= line_width || value.children.empty()) return line(whole, is_off);
        if (value.kind == Toml::Kind::table) {
            for (const Toml& child : value.children) entry(key + '.' + key_text(child.key), child, is_off);
            return;
        }
        line(key + " = [", is_off);
        for (const Toml& item : value.children) line("  " + item.inline_text() + ',', is_off);
        line("]", is_off);
    }

    // A line that starts with blanks is a command, and stays whole.
    void comment_lines(std::string_view comment) {
        while (!comment.empty()) {
            const std::string paragraph = on_one_line(take_until(comment, '\n'));
            for (std::string_view rest = paragraph; !rest.empty();) {
                const bool fits = rest.size() <= line_width - 2 || rest.starts_with(' ');
                const std::size_t size =
                    fits ? rest.size() : std::min(rest.rfind(' ', line_width - 2), rest.size());
                line(rest.substr(0, size), true);
                rest.remove_prefix(std::min(size + 1, rest.size()));
            }
        }
    }

    void line(std::string_view content, bool is_off) {
        text_.append(is_off ? "# " : "").append(content) += '\n';
    }

    std::string text_;
};

}  // namespace

std::string render(const Toml& root) {
    return Renderer{}.file(root);
}

}  // namespace gatehouse::migrate
