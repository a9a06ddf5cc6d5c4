#include "discovery/registry.hpp"

namespace gatehouse::discovery {
namespace {

class RegistrySource final : public Source {
public:
    RegistrySource(std::shared_ptr<Registry> registry, std::string service, net::Task& on_change)
        : registry_{std::move(registry), on_change}, service_{std::move(service)} {}

    const Listing* listing() const override { return registry_->listing(service_); }

private:
    Subject::Subscription<Registry> registry_;
    std::string service_;
};

}  // namespace

SourcePlan plan_registry_source(std::string registry, std::string service) {
    return [registry = std::move(registry), service = std::move(service)](Context& context,
                                                                          net::Task& on_change) {
        return std::make_unique<RegistrySource>(context.registries.at(registry), service, on_change);
    };
}

}  // namespace gatehouse::discovery
