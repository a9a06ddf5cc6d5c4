#include "proxy/destination.hpp"

#include "routing/key.hpp"

namespace gatehouse::proxy {

Destination::Choice Destination::choose_in(const upstream::Lane& lane) const {
    Choice choice{lane.balancer(workbench_.worker)};
    const upstream::ServiceSettings& settings = choice.balancer->list().settings();
    choice.server = choice.balancer->pick(
        {.now = workbench_.loop.now(),
         .key =
             settings.rule.needs_key ? routing::hash_of_caller(settings.hash_key, request_.for_routing) : 0,
         .tried = {tried_.data(), tried_.size()},
         .trace = &request_.trace});
    return choice;
}

bool Destination::is_promising(const Choice& choice) const {
    return choice.server != nullptr && choice.server->state->is_in(workbench_.loop.now()) &&
           std::ranges::count(tried_, choice.server->state.get()) == 0;
}

void Destination::go_to(Choice choice) {
    in_flight_.begin(*choice.server->state);
    tried_.push_back(choice.server->state.get());
    current_ = std::move(choice);
    since_ = workbench_.loop.now();
}

void Destination::note_answer(bool is_failure) const {
    current_.balancer->list().record_answer(server(), time_there(), is_failure, workbench_.loop.now());
}

void Destination::note_failure(Failure why) const {
    current_.balancer->list().record_failure(server(), why, time_there(), workbench_.loop.now(),
                                             request_.trace);
}

}  // namespace gatehouse::proxy
