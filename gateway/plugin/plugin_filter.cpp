#include "plugin/plugin_filter.hpp"

#include "base/recycled.hpp"
#include "base/stable_hash.hpp"
#include "filters/workplace.hpp"
#include "http/syntax.hpp"
#include "plugin/station.hpp"
#include "plugin/trip.hpp"

namespace gatehouse::plugin {
namespace {

using filters::Body;

Failure failure_for(gh_status status, const Hook& hook) {
    switch (status) {
    case GH_UNAUTHENTICATED: return Failure::unauthenticated;
    case GH_FORBIDDEN: return Failure::forbidden;
    case GH_POOL_FULL: return Failure::threads_full;
    case Job::Outcome::overloaded: return Failure::overloaded;
    case Job::Outcome::crowded_out:
        return &hook == &hooks::on_request ? Failure::client_timeout : Failure::overloaded;
    case GH_TOO_LARGE: return &hook == &hooks::on_request ? Failure::body_too_large : Failure::plugin_failed;
    default: return Failure::plugin_failed;
    }
}

// A hook on the request's own worker works on the request itself, and any other goes on a trip.
class PluginVisit final : public filters::Visit,
                          RequestScene::BodySource,
                          Trip::Sender,
                          public Recycled<PluginVisit> {
public:
    PluginVisit(const std::shared_ptr<const Plugin>& plugin, filters::Passage& passage,
                PluginFilter::Duty duty)
        : plugin_{plugin},
          passage_{passage},
          duty_{duty},
          home_{*plugin->host.workers[passage.workplace.worker]},
          seat_{choose_seat()} {}

    // By now even a hook that was cancelled from within another has ended.
    ~PluginVisit() override {
        job_.reset();
        if (!ending_) return;
        if (is_at_home()) *seat_.state = state_;
        ending_->start_ending();
    }

private:
    struct ChunkHook final : Body::Transformer {
        ChunkHook(PluginVisit& own_visit, const Hook& own_hook) : visit{own_visit}, hook{own_hook} {}
        bool transform(std::string_view chunk, bool is_last, std::string& out) override {
            ChunkScene scene{visit.passage_.messages, chunk, is_last, out};
            return !visit.has_ended_ && visit.run_without_parking(hook, scene);
        }
        PluginVisit& visit;
        const Hook& hook;
    };

    // Plugins that have few instances do not all start at the first worker.
    Seat choose_seat() const {
        Instances& instances = *plugin_->instances;
        if (!plugin_->is_called_in_turn) return {home_, instances.for_worker(passage_.workplace.worker)};
        const std::vector<Station*>& workers = plugin_->host.workers;
        const std::size_t index = instances.next_in_turn();
        const std::size_t first =
            instances.count() == workers.size() ? 0 : stable_hash(plugin_->account.name) % workers.size();
        Station& station = *workers[(first + index) % workers.size()];
        return {station, instances.for_worker(index),
                &station == &home_ ? nullptr : std::make_shared<void*>()};
    }

    // Nothing else slows down requests whose on_end cannot keep up with them.
    Step on_request() override {
        constexpr std::size_t most_unfinished_endings = 2048;
        if (plugin_->instances->unfinished_endings.load(std::memory_order_relaxed) < most_unfinished_endings)
            return begin(hooks::on_request);
        hook_ = &hooks::on_request;
        is_turned_away_ = true;
        Effects effects{.skips_response = true};
        conclude(effects, {Job::Outcome::overloaded, "too many of its calls of on_end are unfinished"});
        return Step::done;
    }
    bool watches_response() const override { return plugin_->has(hooks::on_response) && !skips_response_; }
    Step on_response() override { return begin(hooks::on_response); }

    void cancel() override {
        if (trip_) std::exchange(trip_, nullptr)->cancel();
        if (job_) job_->cancel();
    }

    void on_end(const filters::Ending& ending) override {
        has_ended_ = true;
        if (!plugin_->has(hooks::on_end) || is_turned_away_) return;
        if (is_at_home() && !plugin_->parks_in(hooks::on_end)) {
            EndScene scene{passage_.messages, ending};
            run_without_parking(hooks::on_end, scene);
            return;
        }
        if (is_at_home()) seat_.state = std::make_shared<void*>();
        ending_ = std::make_shared<Trip>(plugin_, seat_, home_, passage_.messages);
        ending_->note_ending(ending);
    }

    Step begin(const Hook& hook) {
        if (!plugin_->has(hook)) return Step::done;
        hook_ = &hook;
        if (!is_at_home()) {
            trip_ = std::make_shared<Trip>(plugin_, seat_, home_, passage_.messages);
            trip_->start(hook, *this);
            return Step::wait;
        }
        job_.reset();
        scene_.emplace(passage_.messages, *plugin_, hook, static_cast<RequestScene::BodySource&>(*this));
        job_.emplace(home_, order_for(hook, *scene_), [this] {
            conclude(scene_->effects(), job_->take_outcome());
            passage_.go_on();
        });
        if (!job_->run()) return Step::wait;
        if (!has_ended_) conclude(scene_->effects(), job_->take_outcome());
        return Step::done;
    }

    bool run_without_parking(const Hook& hook, Scene& scene) {
        Job job{home_, order_for(hook, scene)};
        std::ignore = job.run();
        const Job::Outcome outcome = job.take_outcome();
        if (outcome.status != GH_OK) log_failure(*plugin_, hook, passage_.messages, outcome);
        return outcome.status == GH_OK;
    }

    void on_return(const filters::Messages& changed, Effects effects, Job::Outcome outcome) override {
        trip_ = nullptr;
        passage_.messages.copy_changes_from(changed);
        conclude(effects, std::move(outcome));
        passage_.go_on();
    }

    void conclude(Effects& effects, Job::Outcome outcome) {
        body().stop_collecting();
        const bool is_answered = effects.answer.has_value();
        if (outcome.status == GH_OK && duty_ == PluginFilter::Duty::handler && !is_answered)
            outcome = {GH_FAILED, "as a handler it must respond"};
        if (outcome.status != GH_OK) {
            const bool is_refusal = outcome.status == GH_UNAUTHENTICATED || outcome.status == GH_FORBIDDEN ||
                                    outcome.status == Job::Outcome::crowded_out;
            if (!is_refusal) log_failure(*plugin_, *hook_, passage_.messages, outcome);
            if (is_refusal || !plugin_->is_skipped_on_failure || duty_ == PluginFilter::Duty::handler) {
                passage_.failure = failure_for(outcome.status, *hook_);
                return;
            }
        }
        if (!apply(effects)) passage_.failure = Failure::plugin_failed;
    }

    bool apply(Effects& effects) {
        skips_response_ = effects.skips_response;
        passage_.is_identified = passage_.is_identified || effects.derives_from_caller;
        if (effects.service) passage_.service = std::move(effects.service);
        if (effects.answer && is_about_request()) {
            passage_.answer = std::move(effects.answer);
            return true;
        }
        if (effects.answer) body().hold(Body::Kind::absent);
        if (auto& content = effects.answer ? effects.answer : effects.body;
            content && !body().replace(std::move(*content)))
            return false;
        return !effects.streams_body ||
               body().add_transformer(is_about_request() ? request_chunks_ : response_chunks_);
    }

    void ask_for_body(std::size_t limit) override { on_body_wanted(limit); }

    void on_body_wanted(std::size_t limit) override {
        const auto deliver = [this](Body::Collected collected) {
            const std::string_view whole = collected == Body::Collected::whole ? body().held() : "";
            trip_ ? trip_->deliver_body(collected, whole) : scene_->deliver_body(collected, whole);
        };
        const filters::Messages& messages = passage_.messages;
        const auto& headers = is_about_request() ? messages.head.headers : messages.response.headers;
        const bool is_as_declared =
            !body().is_changed() && (is_about_request() || messages.response.has_body);
        if (is_as_declared && parse_digits<std::uint64_t>(headers.value(http::Token::content_length)) >
                                  std::min(limit, Body::most_collected))
            return deliver(Body::Collected::too_large);
        if (const auto collected = body().collect(limit, deliver)) deliver(*collected);
    }

    Job::Order order_for(const Hook& hook, Scene& scene) {
        return {*plugin_, seat_.instance, hook, scene, plugin_->timeout, &state_};
    }
    bool is_at_home() const { return &seat_.station == &home_; }
    bool is_about_request() const { return hook_ == &hooks::on_request; }
    Body& body() const { return is_about_request() ? passage_.request_body : passage_.response_body; }

    const std::shared_ptr<const Plugin>& plugin_;
    filters::Passage& passage_;
    PluginFilter::Duty duty_;
    Station& home_;
    Seat seat_;
    void* state_ = nullptr;

    const Hook* hook_ = nullptr;
    std::optional<RequestScene> scene_;
    std::optional<Job> job_;
    std::shared_ptr<Trip> trip_;
    std::shared_ptr<Trip> ending_;
    ChunkHook request_chunks_{*this, hooks::on_request_chunk};
    ChunkHook response_chunks_{*this, hooks::on_response_chunk};
    bool skips_response_ = false;
    bool is_turned_away_ = false;
    bool has_ended_ = false;
};

}  // namespace

PluginFilter::PluginFilter(std::string own_name, config::Section& section, Duty duty)
    : Filter{std::move(own_name), section}, duty_{duty} {
    if (const auto guard = section.find("guard")) is_guard_ = guard->boolean();
    filters::Authentication written;
    for (const config::Setting& item : section.items("reserved_headers")) {
        if (auto header = item.parsed(http::parse_editable_name))
            written.asserted_headers.push_back(std::move(*header));
    }
    declare(std::move(written));
}

void PluginFilter::use(std::shared_ptr<const Plugin> plugin) {
    plugin_ = std::move(plugin);
    if (!plugin_) return;
    const Instances& declared = *plugin_->instances;
    is_guard_ = is_guard_.value_or(declared.is_guard);
    filters::Authentication all{declared.credentials, authentication().asserted_headers};
    std::ranges::copy(declared.reserved_headers, std::back_inserter(all.asserted_headers));
    declare(std::move(all));
}

std::unique_ptr<filters::Visit> PluginFilter::visit(filters::Passage& passage) const {
    passage.is_identified = passage.is_identified || is_guard();
    return std::make_unique<PluginVisit>(plugin_, passage, duty_);
}

}  // namespace gatehouse::plugin
