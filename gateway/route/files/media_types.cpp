#include "route/files/media_types.hpp"

#include "base/text/text.hpp"

namespace gatehouse::route {

std::optional<std::string_view> media_type_of(std::string_view path) {
    static constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"html,htm", "text/html; charset=utf-8"},
        {"js,mjs", "text/javascript; charset=utf-8"},
        {"css", "text/css; charset=utf-8"},
        {"txt", "text/plain; charset=utf-8"},
        {"md", "text/markdown; charset=utf-8"},
        {"csv", "text/csv; charset=utf-8"},
        {"vtt", "text/vtt; charset=utf-8"},
        {"json,map", "application/json"},
        {"webmanifest", "application/manifest+json"},
        {"yaml,yml", "application/yaml"},
        {"xml", "application/xml"},
        {"wasm", "application/wasm"},
        {"pdf", "application/pdf"},
        {"zip", "application/zip"},
        {"gz", "application/gzip"},
        {"svg", "image/svg+xml"},
        {"png", "image/png"},
        {"jpg,jpeg", "image/jpeg"},
        {"gif", "image/gif"},
        {"webp", "image/webp"},
        {"avif", "image/avif"},
        {"ico", "image/vnd.microsoft.icon"},
        {"woff2", "font/woff2"},
        {"woff", "font/woff"},
        {"ttf", "font/ttf"},
        {"otf", "font/otf"},
        {"mp3", "audio/mpeg"},
        {"ogg", "audio/ogg"},
        {"wav", "audio/wav"},
        {"mp4", "video/mp4"},
        {"webm", "video/webm"},
    });
    const std::size_t dot = path.rfind('.');
    for (const auto& [endings, type] : types) {
        if (dot != std::string_view::npos && lists(endings, path.substr(dot + 1))) return type;
    }
    return std::nullopt;
}

}  // namespace gatehouse::route
