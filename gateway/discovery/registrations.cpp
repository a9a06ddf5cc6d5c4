#include "discovery/registrations.hpp"

namespace gatehouse::discovery {

void Registrations::apply(const RegistryPlans& registries, const BoundListeners& listeners) {
    auto unwanted = std::exchange(by_registry_, {});
    for (const auto& [name, plan] : registries) {
        if (!plan.registration) continue;
        eureka::Registration::Settings settings = *plan.registration;
        settings.address = listeners.at(settings.listener);

        const auto running = unwanted.find(name);
        if (running != unwanted.end() && running->second->settings() == settings) {
            by_registry_.insert(unwanted.extract(running));
            continue;
        }
        if (running != unwanted.end() && running->second->settings().is_replaced_by(settings))
            unwanted.erase(running);
        by_registry_[name] = std::make_unique<eureka::Registration>(context_, name, std::move(settings));
    }
    for (auto& [name, registration] : unwanted)
        being_cancelled_.emplace_back(std::move(registration))->cancel(on_cancelled_);
}

void Registrations::cancel_all(std::function<void()> then) {
    after_all_ = std::move(then);
    apply({}, {});
    context_.loop.defer(on_cancelled_);
}

void Registrations::forget_cancelled() {
    being_cancelled_.remove_if([](const auto& registration) { return registration->is_cancelled(); });
    if (being_cancelled_.empty() && after_all_) std::exchange(after_all_, nullptr)();
}

}  // namespace gatehouse::discovery
