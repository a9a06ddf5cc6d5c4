#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <utility>

namespace gatehouse::admin {

// Prometheus's text format. The samples of a family follow it directly.
class Exposition {
public:
    // Labels as they stand between braces.
    static std::string labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs);

    void family(std::string_view name, std::string_view type, std::string_view help) {
        name_ = name;
        fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    }
    template <typename Number>
    void sample(std::string_view of, Number value, std::string_view suffix = "") {
        fmt::format_to(std::back_inserter(text_), "{}{}{}{}{} {}\n", name_, suffix, of.empty() ? "" : "{", of,
                       of.empty() ? "" : "}", value);
    }
    // A family of one sample.
    template <typename Number>
    void single(std::string_view name, std::string_view type, std::string_view help, Number value) {
        family(name, type, help);
        sample("", value);
    }

    // What has been written since the last call.
    std::string take_text() { return fmt::to_string(std::exchange(text_, fmt::memory_buffer{})); }

private:
    fmt::memory_buffer text_;
    std::string_view name_;
};

}  // namespace gatehouse::admin
