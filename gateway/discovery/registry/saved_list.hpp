#pragma once

#include "discovery/registry/registry_client.hpp"
#include "discovery/registry/saved_format.hpp"

namespace gatehouse::discovery {

// Keeps a copy of one registry's directory in state_dir, with whose it is and how old. Changes are written
// soon, confirmations now and then, and both when it is destroyed.
class SavedList : Pinned {
public:
    struct Settings {
        RegistryAddress address;
        Duration max_age = 24h;

        // Reads `saved_list_max_age`.
        static Settings parse(config::Section& section, const RegistryAccess& access, std::string scope = "");
    };

    // `directory` outlives it.
    SavedList(Context& context, std::string registry, Settings settings, const Directory& directory)
        : context_{context},
          registry_{std::move(registry)},
          settings_{std::move(settings)},
          directory_{directory} {}
    ~SavedList();

    // False if they are another registry's, and then nothing changes.
    [[nodiscard]] bool reconfigure(const Settings& settings);

    // What the process before has handed over, or else the file. Another registry's list is ignored, and so
    // is what has grown too old in the file. A file that cannot be read is set aside.
    RecordsByService read();
    // For a successor.
    std::string text() const;

    void note_change();
    // The registry has just said that the service is as the directory has it.
    void note_confirmation(const std::string& service);
    // Whether the file now looks much older than the list is.
    bool lags() const;

private:
    std::string path() const;
    SavedListDefaults defaults() const;
    std::optional<SavedContent> read_own_file() const;
    void drop_old_services(SavedContent& content) const;
    void write();

    Context& context_;
    std::string registry_;
    Settings settings_;
    const Directory& directory_;
    Confirmations confirmed_at_;
    net::Timer write_timer_{context_.loop.timers(), [this] { write(); }};
    std::optional<TimePoint> written_at_;
    TimePoint next_write_;
    bool has_unsaved_confirmations_ = false;
    bool is_failing_ = false;
};

}  // namespace gatehouse::discovery
