#include "discovery/saved_list.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "discovery/saved_format.hpp"
#include "http/uri.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::discovery {

SavedList::~SavedList() {
    if (write_timer_.is_running()) write();
}

std::string SavedList::path() const {
    TextBuffer name;
    http::append_encoded(name, registry_);
    return fmt::format("{}/registries/{}.json", context_.state_dir, name.view());
}

RecordsByService SavedList::read() const {
    constexpr std::size_t max_mebibytes = 256;
    if (auto inherited = parse_saved_list(take_out(context_.remembered.registries, registry_)))
        return std::move(*inherited);
    std::error_code ignored;
    if (!std::filesystem::exists(path(), ignored)) return {};
    const auto text = read_file(path(), max_mebibytes);
    auto services = text ? parse_saved_list(*text) : text.error();
    if (services) return std::move(*services);

    log::warn("registry {}: {} is set aside: {}", registry_, path(), services.error().message);
    std::filesystem::rename(path(), path() + ".damaged", ignored);
    return {};
}

void SavedList::note_change() {
    if (!write_timer_.is_running())
        write_timer_.start(std::max<Duration>(next_write_ - context_.loop.now(), 0s));
}

// However large and restless the registry, this takes about a hundredth of the control thread's time.
void SavedList::write() {
    constexpr unsigned owner_only = 0600;
    if (!context_.may_save) return write_timer_.start(1s);
    net::Loop& loop = context_.loop;
    loop.update_clock();
    const TimePoint start = loop.now();
    const auto error = replace_file(path(), format_saved_list(directory_.services()), owner_only);
    loop.update_clock();
    next_write_ = loop.now() + std::min<Duration>(100 * (loop.now() - start), 1min);

    if (error && !is_failing_) log::warn("registry {}: its list is not saved: {}", registry_, error->message);
    is_failing_ = error.has_value();
    if (is_failing_) write_timer_.start(10s);
}

}  // namespace gatehouse::discovery
