#pragma once

#include "filters/filter.hpp"
#include "filters/shared_state.hpp"
#include "net/loop/thread_pool.hpp"
#include "route/edits/path_edits.hpp"
#include "route/files/disk_work.hpp"

namespace gatehouse::route {

// The target `files`, as a route's handler.
class FileServer final : public filters::Filter {
public:
    FileServer(config::Section section, PathEdits edits, filters::SharedState& shared);

    std::unique_ptr<filters::StreamFilter> create_stream(filters::FilterContext& context) const override;

    const std::string& root() const { return settings_->root; }
    const std::string& index() const { return settings_->index; }
    const PathEdits& edits() const { return edits_; }

private:
    class FileStream;

    // Threads that read may outlive the filter.
    std::shared_ptr<FileSettings> settings_ = std::make_shared<FileSettings>();
    PathEdits edits_;
    net::ThreadPool& readers_;
};

}  // namespace gatehouse::route
