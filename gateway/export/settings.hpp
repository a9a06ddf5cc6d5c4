#pragma once

#include <optional>

#include "config/section.hpp"
#include "http/message/uri.hpp"

namespace gatehouse::exporting {

enum class Format : bool { otlp, zipkin };

struct Settings {
    Format format = Format::otlp;
    http::Url url;
    std::vector<std::pair<std::string, std::string>> headers;

    bool operator==(const Settings&) const = default;
};

// Reads `export` of [tracing].
std::optional<Settings> parse_export(config::Section& tracing);

}  // namespace gatehouse::exporting
