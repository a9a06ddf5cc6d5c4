#include "export/settings.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::exporting {

std::optional<Settings> parse_export(config::Section& tracing) {
    const auto setting = tracing.find_unless_false({"export", "Sends spans to a collector"});
    if (!setting) return std::nullopt;
    config::Section section = setting->section();
    Settings settings;
    const auto collector = section.one_of(
        {{"otlp", "The URL of an OTLP/HTTP collector"}, {"zipkin", "The URL of a Zipkin collector"}});
    for (const config::Setting& entry :
         section.section({"headers", "Headers for the collector, such as a token"}).entries()) {
        const auto name = entry.accept(http::parse_editable_name(entry.key()));
        const auto value = entry.parsed(http::parse_field_value);
        if (name && value && !value->empty()) settings.headers.emplace_back(*name, *value);
    }
    if (!section.reject_unknown_keys() && !collector)
        section.error(R"(needs a collector, such as otlp = "http://127.0.0.1:4318/v1/traces")");
    if (!collector) return std::nullopt;

    settings.format = collector->key() == "otlp" ? Format::otlp : Format::zipkin;
    settings.url = collector->parsed(http::Url::parse).value_or(http::Url{});
    if (settings.url.path.empty())
        settings.url.path = settings.format == Format::otlp ? "/v1/traces" : "/api/v2/spans";
    return settings;
}

}  // namespace gatehouse::exporting
