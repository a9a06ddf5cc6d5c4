#include "discovery/file_source.hpp"

#include "base/files.hpp"
#include "config/document.hpp"
#include "discovery/static_source.hpp"
#include "net/loop/file_watch.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

Listing parse_server_file(const config::Document& document) {
    if (!document.is_readable()) return {};
    config::Section root = document.root();
    const auto servers = root.require({"servers", "The service's servers"}, R"(["10.0.0.1:8080"])");
    return servers ? parse_servers(*servers) : Listing{};
}

class FileSource final : public Source {
public:
    FileSource(net::Loop& loop, const std::string& path, Listing at_load, net::Task& on_change)
        : path_{path}, listing_{std::move(at_load)}, watch_{loop, {path}, [this, &loop, &on_change] {
                                                                read();
                                                                loop.defer(on_change);
                                                            }} {}

    std::optional<Listing> listing() const override { return listing_; }

private:
    void read() {
        config::Diagnostics diagnostics;
        Listing listing = parse_server_file(config::Document{path_, diagnostics});
        if (!diagnostics.has_errors()) listing_ = std::move(listing);
        for (const config::Diagnostic& mistake : diagnostics.in_file_order()) {
            log::warn("keeping the last good server list: {}", mistake.headline());
        }
    }

    std::string path_;
    Listing listing_;
    net::FileWatch watch_;
};

}  // namespace

SourcePlan plan_file_source(const config::Setting& setting) {
    const auto path = setting.path();
    const auto text = path ? setting.accept(read_file(*path)) : std::nullopt;
    if (!path || !text) return {};
    return
        [path = *path, at_load = parse_server_file(config::Document{{*path, *text}, setting.diagnostics()})](
            Context& context, net::Task& on_change) {
            return std::make_unique<FileSource>(context.loop, path, at_load, on_change);
        };
}

}  // namespace gatehouse::discovery
