#pragma once

// A script is steps between semicolons, each a name and its arguments between spaces. An argument may have
// %XX escapes, and "@" stands for the results of the steps so far, joined by "|".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace puppet {

using Result = std::optional<std::string>;

class Step {
public:
    Step(std::string_view text, const std::string& results);

    const std::string& name() const { return words_.at(0); }
    bool is(std::string_view other) const { return name() == other; }
    size_t argument_count() const { return words_.size() - 1; }
    // Arguments count from 1. One that is missing or "-" is empty, or 0.
    std::string text(size_t index) const;
    int64_t number(size_t index) const;
    size_t size(size_t index) const { return static_cast<size_t>(number(index)); }
    // The step that starts at this argument.
    Step from(size_t index) const;

private:
    std::vector<std::string> words_;
};

std::vector<std::string_view> split(std::string_view text, char separator);
void append_result(std::string& results, const Result& result);

inline std::string or_absent(std::optional<std::string_view> value) {
    return std::string{value.value_or("absent")};
}

}  // namespace puppet
