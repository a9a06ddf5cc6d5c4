#include "plugin/trip.hpp"

#include "plugin/station.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::plugin {

void Trip::start(const Hook& hook, Sender& sender) {
    sender_ = &sender;
    request_scene_.emplace(copy_.get(), *plugin_, hook, static_cast<RequestScene::BodySource&>(*this));
    seat_.station.loop.post([self = shared_from_this(), &hook] { self->run(hook, *self->request_scene_); });
}

void Trip::deliver_body(filters::Body::Collected collected, std::string_view body) {
    seat_.station.loop.post([self = shared_from_this(), collected, copy = std::string{body}]() mutable {
        if (!self->job_) return;
        self->body_ = std::move(copy);
        self->request_scene_->deliver_body(collected, self->body_);
    });
}

void Trip::cancel() {
    sender_ = nullptr;
    seat_.station.loop.post([self = shared_from_this()] {
        if (self->job_) self->job_->cancel_and_report();
    });
}

void Trip::note_ending(filters::Ending ending) {
    ending.service = copy_.get().arena().copy(ending.service);
    ending.server = copy_.get().arena().copy(ending.server);
    ++plugin_->host.unfinished_endings;
    ++plugin_->instances->unfinished_endings;
    end_scene_.emplace(copy_.get(), ending);
}

void Trip::start_ending() {
    const auto go = [self = shared_from_this()] { self->run(hooks::on_end, *self->end_scene_); };
    &seat_.station == &home_ ? go() : seat_.station.loop.post(go);
}

void Trip::run(const Hook& hook, Scene& scene) {
    while_away_ = shared_from_this();
    job_.emplace(seat_.station,
                 Job::Order{*plugin_, seat_.instance, hook, scene, plugin_->timeout, seat_.state.get()},
                 [this] { on_hook_ended(); });
    if (job_->run()) on_hook_ended();
}

void Trip::on_hook_ended() {
    const std::shared_ptr<Trip> self = std::move(while_away_);
    outcome_ = job_->take_outcome();
    job_.reset();
    if (end_scene_) {
        if (outcome_.status != GH_OK) log_failure(*plugin_, hooks::on_end, copy_.get(), outcome_);
        --plugin_->instances->unfinished_endings;
        --plugin_->host.unfinished_endings;
        return;
    }
    home_.loop.post([self] {
        if (self->sender_ != nullptr)
            self->sender_->on_return(self->copy_.get(), std::move(self->request_scene_->effects()),
                                     std::move(self->outcome_));
    });
}

void Trip::ask_for_body(std::size_t limit) {
    home_.loop.post([self = shared_from_this(), limit] {
        if (self->sender_ != nullptr) self->sender_->on_body_wanted(limit);
    });
}

void log_failure(const Plugin& plugin, const Hook& hook, const filters::Messages& messages,
                 const Job::Outcome& outcome) {
    log::warn(messages.trace, "route {}: plugin {} failed in {}: {}", messages.route, plugin.account.name,
              hook.name, outcome.error);
}

}  // namespace gatehouse::plugin
