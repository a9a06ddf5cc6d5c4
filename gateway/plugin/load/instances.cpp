#include "plugin/load/instances.hpp"

namespace gatehouse::plugin {
namespace {

std::atomic<int> sets_of_instances{0};

}  // namespace

Instances::Instances(const gh_plugin& table, const PluginStats& stats,
                     std::shared_ptr<net::Mailbox> to_control_thread)
    : destroy_{table.create == nullptr ? nullptr : table.destroy},
      stats_{stats},
      to_control_thread_{std::move(to_control_thread)} {
    ++sets_of_instances;
}

// They go with the message, whether or not that is delivered.
Instances::~Instances() {
    --sets_of_instances;
    if (destroy_ == nullptr) return;
    if (for_control_thread_) for_workers_.push_back(*for_control_thread_);
    std::shared_ptr<void> on_release{
        nullptr, [all = std::move(for_workers_), destroy = destroy_, &stats = stats_](void*) {
            const LogContext before = std::exchange(LogContext::of_this_thread(), {&stats});
            std::ranges::for_each(all, destroy);
            LogContext::of_this_thread() = before;
        }};
    to_control_thread_->post([on_release = std::move(on_release)] {});
}

bool Instances::exist() {
    return sets_of_instances > 0;
}

}  // namespace gatehouse::plugin
