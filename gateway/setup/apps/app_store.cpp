#include "setup/apps/app_store.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <filesystem>

#include "base/digest.hpp"
#include "discovery/registry/json.hpp"

namespace gatehouse::setup {
namespace {

namespace fs = std::filesystem;

constexpr unsigned owner_only = 0600;

std::string record_path(const std::string& state_dir, const std::string& name) {
    return fmt::format("{}/apps/{}.json", state_dir, name);
}

std::string claim_path(const std::string& state_dir, const std::string& name) {
    return fmt::format("{}/apps/{}.claim", state_dir, name);
}

std::optional<AppClaim> read_claim_copy(const std::string& state_dir, const std::string& name) {
    const auto text = read_file(claim_path(state_dir, name));
    const auto copy = text ? parse_json(*text) : text.error();
    return copy && member(*copy, "format") == 1 ? AppClaim::from(member(*copy, "claim")) : std::nullopt;
}

fs::path files_folder(const std::string& state_dir, const std::string& name) {
    return fmt::format("{}/apps/{}.files", state_dir, name);
}

// Fills in as much as can be read.
std::optional<Error> read_stored_app(const std::string& state_dir, AppSource& source) {
    constexpr std::size_t max_mebibytes = 128;
    const auto text = read_file(source.path, max_mebibytes);
    const auto record = text ? parse_json(*text) : text.error();
    if (!record) return record.error();
    source.claim = AppClaim::from(member(*record, "claim"));
    if (member(*record, "format") != 1) return Error{"it is not in a format that this gatehouse knows"};
    if (!member(*record, "path").is_string() || !member(*record, "text").is_string())
        return Error{"it is incomplete"};

    source.instances = parse_digits<std::size_t>(text_of(member(*record, "instances")));
    if (source.instances == 0U) return Error{"it has no instances"};
    for (const auto& [path, digest] : discovery::metadata_of(member(*record, "files")))
        source.kept_files[path] = files_folder(state_dir, source.name) / digest;
    source.path = text_of(member(*record, "path"));
    source.text = text_of(member(*record, "text"));
    return std::nullopt;
}

}  // namespace

std::vector<AppSource> read_stored_apps(const std::string& state_dir) {
    std::vector<AppSource> sources;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator{state_dir + "/apps", ignored}) {
        if (entry.path().extension() != ".json") continue;
        AppSource& source = sources.emplace_back(AppSource{
            .name = entry.path().stem(), .path = entry.path(), .is_deployed = true, .is_stored = true});
        source.damage = read_stored_app(state_dir, source);
        if (source.damage && !source.claim) source.claim = read_claim_copy(state_dir, source.name);
    }
    std::ranges::sort(sources, {}, &AppSource::name);
    return sources;
}

std::optional<Error> store_app(const std::string& state_dir, AppSource& source,
                               const plugin::FileReader& files) {
    const fs::path folder = files_folder(state_dir, source.name);
    boost::json::object digests;
    std::set<fs::path> in_use;
    for (const auto& [path, content] : files.contents) {
        const std::string digest = to_hex(sha256(content));
        if (auto error = replace_file(folder / digest, content, owner_only)) return error;
        digests[path] = digest;
        source.kept_files[path] = *in_use.insert(folder / digest).first;
    }
    boost::json::object record{{"format", 1},
                               {"path", source.path},
                               {"text", source.text},
                               {"instances", nullptr},
                               {"files", digests}};
    if (source.instances) record["instances"] = *source.instances;
    record["claim"] = source.claim ? source.claim->to_json() : nullptr;
    const boost::json::object copy{{"format", 1}, {"claim", record["claim"]}};
    if (auto error = replace_file(claim_path(state_dir, source.name), serialize(copy), owner_only))
        return error;
    if (auto error = replace_file(record_path(state_dir, source.name), serialize(record), owner_only))
        return error;

    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator{folder, ignored}) {
        if (!in_use.contains(entry.path())) fs::remove(entry.path(), ignored);
    }
    return std::nullopt;
}

std::optional<Error> remove_stored_app(const std::string& state_dir, const std::string& name) {
    std::error_code error;
    fs::remove(record_path(state_dir, name), error);
    if (error)
        return Error{fmt::format("cannot remove {}: {}", record_path(state_dir, name), error.message())};
    fs::remove(claim_path(state_dir, name), error);
    fs::remove_all(files_folder(state_dir, name), error);
    return std::nullopt;
}

}  // namespace gatehouse::setup
