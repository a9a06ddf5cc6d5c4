#include "discovery/saved_format.hpp"

#include <boost/json/serialize.hpp>

#include "base/text.hpp"
#include "discovery/json.hpp"

namespace gatehouse::discovery {
namespace {

json::array saved_form_of(const Records& records) {
    json::array saved;
    for (const Record& record : records) {
        if (!record.instance) continue;
        const upstream::Instance& instance = *record.instance;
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
                  .instance = upstream::Instance{.endpoint = *endpoint,
                                                 .weight = weight_of(member(saved, "weight")),
                                                 .zone = text_of(member(saved, "zone")),
                                                 .metadata = metadata_of(member(saved, "metadata")),
                                                 .is_secure = member(saved, "secure") == true}};
    for (const json::value& alias : items_of(member(saved, "aliases")))
        record.aliases.push_back(text_of(alias));
    return record;
}

}  // namespace

std::string format_saved_list(const RecordsByService& services) {
    json::object by_name;
    for (const auto& [name, records] : services) by_name[name] = saved_form_of(records);
    json::object document{{"format", 1}};
    document["services"] = std::move(by_name);
    return json::serialize(document) + '\n';
}

Result<RecordsByService> parse_saved_list(std::string_view text) {
    const auto document = parse_json(text);
    if (!document) return document.error();
    const json::value& by_name = member(*document, "services");
    if (member(*document, "format") != 1 || !by_name.is_object())
        return Error{"it is not a list in format 1"};

    RecordsByService services;
    for (const auto& [name, saved_records] : by_name.get_object()) {
        for (const json::value& saved : items_of(saved_records)) {
            auto record = read_saved_record(saved);
            if (!record) return Error{"an instance has no usable host and port"};
            services[name].push_back(std::move(*record));
        }
    }
    return services;
}

}  // namespace gatehouse::discovery
