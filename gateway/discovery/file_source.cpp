#include "discovery/file_source.hpp"

#include "base/files.hpp"
#include "base/memory/limit.hpp"
#include "config/document.hpp"
#include "discovery/static_source.hpp"
#include "net/loop/file_watch.hpp"
#include "net/loop/reread.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

Listing parse_server_file(const config::Document& document) {
    if (!document.is_readable()) return {};
    config::Section root = document.root();
    const auto servers = root.require({"servers", "The service's servers"}, R"(["10.0.0.1:8080"])");
    return servers ? parse_servers(*servers) : Listing{};
}

// The list, or why there is none.
struct ServerFile {
    void read(const std::string& path, std::size_t known_servers) {
        try {
            const ThreadMemoryBudget budget;
            listing = parse_server_file(config::Document{path, diagnostics});
            if (listing.size() > known_servers)
                require_memory((listing.size() - known_servers) * memory_of_a_server);
        } catch (const std::bad_alloc&) {
            const config::SourceFile file{path};
            diagnostics.error({&file}, config::out_of_memory());
        }
    }

    Listing listing;
    config::Diagnostics diagnostics;
};

class FileSource final : public Source {
public:
    FileSource(Context& context, const std::string& path, std::shared_ptr<Listing> listing,
               net::Task& on_change)
        : loop_{context.loop},
          on_change_{on_change},
          listing_{std::move(listing)},
          reread_{loop_, context.file_reader, [this, path] { return prepare(path); }},
          watch_{loop_, {path}, [this] { reread_.start(); }} {}

    std::optional<Listing> listing() const override { return *listing_; }

private:
    net::Reread::Reading prepare(const std::string& path) {
        const auto file = std::make_shared<ServerFile>();
        return {[file, path, known = listing_->size()] { file->read(path, known); },
                [this, file] { take(*file); }};
    }

    void take(ServerFile& file) {
        for (const config::Diagnostic& mistake : file.diagnostics.in_file_order())
            log::warn("keeping the last good server list: {}", mistake.headline());
        if (file.diagnostics.has_errors()) return;
        *listing_ = std::move(file.listing);
        loop_.defer(on_change_);
    }

    net::Loop& loop_;
    net::Task& on_change_;
    std::shared_ptr<Listing> listing_;
    net::Reread reread_;
    net::FileWatch watch_;
};

}  // namespace

SourcePlan plan_file_source(const config::Setting& setting) {
    const auto path = setting.path();
    const auto text = path ? setting.accept(read_file(*path)) : std::nullopt;
    if (!path || !text) return {};
    // A deployment starts the same plan again, which must go on from the latest list.
    const auto latest =
        std::make_shared<Listing>(parse_server_file(config::Document{{*path, *text}, setting.diagnostics()}));
    return [path = *path, latest](Context& context, net::Task& on_change) {
        return std::make_unique<FileSource>(context, path, latest, on_change);
    };
}

}  // namespace gatehouse::discovery
