// Zipkin's JSON, version 2. Each span is followed by a comma.

#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "export/span.hpp"

namespace gatehouse::exporting {

void append_zipkin(std::string& out, const Span& span, std::string_view service) {
    TextBuffer text;
    JsonWriter json{text};
    json.open('{').key("traceId").string(span.trace.id()).key("id").string(span.id);
    if (!span.parent_id.empty()) json.key("parentId").string(span.parent_id);
    json.key("name").string(span.name).key("kind").string(span.is_server ? "SERVER" : "CLIENT");
    json.key("timestamp").number(static_cast<std::uint64_t>(span.start.time_since_epoch() / 1us));
    json.key("duration").number(static_cast<std::uint64_t>(std::max<std::int64_t>(span.duration / 1us, 1)));
    json.key("localEndpoint").open('{').key("serviceName").string(service).close('}');
    json.key("tags").open('{');
    for (const auto& [key, value] : span.attributes) {
        const auto* const word = std::get_if<std::string_view>(&value);
        word == nullptr ? json.key(key).string(Digits{std::get<std::uint64_t>(value)})
                        : json.key(key).string(*word);
    }
    if (!span.error.empty()) json.key("error").string(span.error);
    json.close('}').close('}');
    out += (text << ',').view();
}

std::string zipkin_message(std::string_view spans) {
    return std::string{"["}.append(spans.substr(0, spans.size() - 1)).append("]");
}

}  // namespace gatehouse::exporting
