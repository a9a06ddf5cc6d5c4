#include "discovery/registry/saved_format.hpp"

#include <boost/json/serialize.hpp>

#include "base/text/text.hpp"
#include "discovery/registry/json.hpp"

namespace gatehouse::discovery {
namespace {

json::array saved_form_of(const Records& records) {
    json::array saved;
    for (const Record& record : records) {
        if (!record.instance) continue;
        const upstream::ListedServer& instance = *record.instance;
        json::object metadata;
        for (const auto& [key, value] : instance.metadata) metadata[key] = value;
        saved.emplace_back(
            json::object{{"id", record.id},
                         {"aliases", json::array(record.aliases.begin(), record.aliases.end())},
                         {"host", instance.endpoint.host},
                         {"port", instance.endpoint.port},
                         {"secure", instance.is_secure},
                         {"weight", instance.weight},
                         {"zone", instance.zone},
                         {"metadata", std::move(metadata)}});
    }
    return saved;
}

std::optional<Record> read_saved_record(const json::value& saved) {
    const auto endpoint = endpoint_of(text_of(member(saved, "host")), member(saved, "port"));
    if (!endpoint) return std::nullopt;
    Record record{.id = text_of(member(saved, "id")),
                  .instance = upstream::ListedServer{.endpoint = *endpoint,
                                                     .weight = weight_of(member(saved, "weight")),
                                                     .zone = text_of(member(saved, "zone")),
                                                     .metadata = metadata_of(member(saved, "metadata")),
                                                     .is_secure = member(saved, "secure") == true}};
    for (const json::value& alias : items_of(member(saved, "aliases")))
        record.aliases.push_back(text_of(alias));
    return record;
}

RegistryAddress read_address(const json::value& saved) {
    RegistryAddress address{.scope = text_of(member(saved, "scope"))};
    for (const json::value& url : items_of(member(saved, "urls"))) address.urls.insert(text_of(url));
    return address;
}

// One that cannot be read is long ago.
WallTime read_time(const json::value& saved) {
    return WallTime{std::chrono::seconds{parse_digits<std::uint32_t>(text_of(saved)).value_or(0)}};
}

}  // namespace

bool RegistryAddress::is_same_registry(const RegistryAddress& other) const {
    return scope == other.scope &&
           std::ranges::any_of(urls, [&](const std::string& url) { return other.urls.contains(url); });
}

std::string format_saved_list(const RegistryAddress& registry, const Confirmations& confirmed_at,
                              const RecordsByService& services) {
    json::object by_name;
    json::object times;
    for (const auto& [name, records] : services) {
        by_name[name] = saved_form_of(records);
        if (const auto time = confirmed_at.find(name); time != confirmed_at.end())
            times[name] = time->second.time_since_epoch() / 1s;
    }
    json::object document{{"format", 1}};
    document["registry"] = json::object{{"urls", json::array(registry.urls.begin(), registry.urls.end())},
                                        {"scope", registry.scope}};
    document["confirmed_at"] = std::move(times);
    document["services"] = std::move(by_name);
    return json::serialize(document) + '\n';
}

Result<SavedContent> parse_saved_list(std::string_view text, const SavedListDefaults& defaults) {
    const auto document = parse_json(text);
    if (!document) return document.error();
    const json::value& by_name = member(*document, "services");
    if (member(*document, "format") != 1 || !by_name.is_object())
        return Error{"it is not a list in format 1"};

    const json::value& registry = member(*document, "registry");
    const json::value& times = member(*document, "confirmed_at");
    SavedContent content{registry.is_null() ? defaults.registry : read_address(registry)};
    for (const auto& [name, saved_records] : by_name.get_object()) {
        for (const json::value& saved : items_of(saved_records)) {
            auto record = read_saved_record(saved);
            if (!record) return Error{"an instance has no usable host and port"};
            content.services[name].push_back(std::move(*record));
            content.confirmed_at[name] =
                times.is_null() ? defaults.confirmed_at : read_time(member(times, name));
        }
    }
    return content;
}

}  // namespace gatehouse::discovery
