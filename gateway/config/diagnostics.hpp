#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "config/value.hpp"

namespace gatehouse::config {

enum class Severity : std::uint8_t { error, warning };

struct Diagnostic {
    Severity severity;
    std::string file;
    std::uint32_t line;
    std::uint32_t column;
    std::string message;
    std::string source_line;  // With anything that looks like a secret masked.

    std::string_view severity_name() const { return severity == Severity::error ? "error" : "warning"; }
    // "file:12:1: error: message"
    std::string headline() const;
    // The headline, the source line and a caret, as a compiler prints them.
    std::string full_text() const;
};

// Every mistake of one run. A place is reported once, so a default that a hundred routes inherit is too.
// It keeps the first 100 errors and the first 100 warnings that are found, and counts the places of the rest.
class Diagnostics {
public:
    static constexpr std::size_t max_shown = 100;

    // One that keeps them all, without their source lines.
    static Diagnostics for_a_program();

    void error(Position where, std::string message) { add(Severity::error, where, std::move(message)); }
    void warning(Position where, std::string message) { add(Severity::warning, where, std::move(message)); }

    // But for those that are here already.
    void add_all(const Diagnostics& others);

    bool has_errors() const { return has_errors_; }
    // Whether a suggestion for an error there is worth its search.
    bool would_show_error_at(Position where) const;
    // Followed by one for each count.
    std::vector<Diagnostic> in_file_order() const;
    std::string full_text() const;

private:
    using Place = std::tuple<std::string, std::uint32_t, std::uint32_t>;
    struct Count {
        std::size_t shown = 0;
        std::set<Place> others;
        std::set<std::string>
            files;  // Each has its first shown, since that may be the one that refuses a load.
    };

    void add(Severity severity, Position where, std::string message);

    // False if there is no room to show it.
    bool count(Severity severity, const Place& place);

    std::multimap<Place, Diagnostic> by_place_;
    std::map<Severity, Count> counts_;
    bool is_for_a_program_ = false;
    bool has_errors_ = false;
};

// Without its ending. Lines count from 1.
std::string_view line_of(std::string_view text, std::uint32_t number);

// One with a secret's name, unless it is a setting that is known to hold none, such as `public_key`.
bool is_secret_key(std::string_view key);

// `text` with passwords in URLs, and strings under keys such as `token`, replaced by stars.
std::string without_secrets(std::string_view text);

// `; did you mean "x"?` for the choice that `word` most resembles, or nothing if none is close.
std::string suggestion(std::string_view word, std::span<const std::string> choices);

}  // namespace gatehouse::config
