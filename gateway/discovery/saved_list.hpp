#pragma once

#include "discovery/source.hpp"

namespace gatehouse::discovery {

// Keeps a copy of one registry's directory in state_dir. Changes are written soon, and when it is destroyed.
class SavedList : Pinned {
public:
    // `directory` outlives it.
    SavedList(Context& context, std::string registry, const Directory& directory)
        : context_{context}, registry_{std::move(registry)}, directory_{directory} {}
    ~SavedList();

    // Empty if there is none. One that cannot be read is set aside.
    RecordsByService read() const;
    void note_change();

private:
    std::string path() const;
    void write();

    Context& context_;
    std::string registry_;
    const Directory& directory_;
    net::Timer write_timer_{context_.loop.timers(), [this] { write(); }};
    TimePoint next_write_;
    bool is_failing_ = false;
};

}  // namespace gatehouse::discovery
