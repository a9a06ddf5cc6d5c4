#include "discovery/eureka.hpp"

#include "discovery/eureka_format.hpp"
#include "discovery/registry_client.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

struct EurekaSettings {
    std::vector<http::Url> urls;
    Duration refresh = 5s;
    bool prefer_ip = false;

    bool operator==(const EurekaSettings&) const = default;
};

class Eureka final : public Registry {
public:
    Eureka(Context& context, std::string name)
        : Registry{context.loop}, context_{context}, name_{std::move(name)} {}

    void configure(const EurekaSettings& settings) {
        if (settings == settings_) return;
        settings_ = settings;
        client_ = std::make_unique<RegistryClient>(context_, name_, settings_.urls);
        next_poll_.stop();
        poll();
    }

    const Listing* listing(const std::string& service) const override {
        static const Listing none;
        if (!has_polled_) return nullptr;
        const auto found = applications_.by_name.find(lower_case(service));
        return found == applications_.by_name.end() ? &none : &found->second;
    }

private:
    void poll() {
        client_->get({.path = "apps",
                      .accept = [this](const std::string& body) { return take(body); },
                      .on_done = [this](bool succeeded) { finish_poll(succeeded); }});
    }

    std::optional<Error> take(const std::string& body) {
        auto applications = parse_eureka_applications(body, settings_.prefer_ip);
        if (!applications) return applications.error();
        if (applications->skipped_instances > applications_.skipped_instances) {
            log::warn("registry {}: skipping {} instances that have no usable host and port", name_,
                      applications->skipped_instances);
        }
        applications_ = std::move(*applications);
        fetched_at_ = loop().now();
        return std::nullopt;
    }

    void finish_poll(bool succeeded) {
        if (!succeeded && fetched_at_ && loop().now() >= next_reminder_) {
            log::warn("registry {}: no node answers; keeping the last good list, which is {}s old", name_,
                      (loop().now() - *fetched_at_) / 1s);
            next_reminder_ = loop().now() + 1min;
        }
        if (succeeded) next_reminder_ = {};
        has_polled_ = true;
        announce_change();
        next_poll_.start(settings_.refresh);
    }

    Context& context_;
    std::string name_;
    EurekaSettings settings_;
    std::unique_ptr<RegistryClient> client_;
    net::Timer next_poll_{loop().timers(), [this] { poll(); }};

    EurekaApplications applications_;
    bool has_polled_ = false;
    std::optional<TimePoint> fetched_at_;
    TimePoint next_reminder_;
};

}  // namespace

RegistryPlan plan_eureka(const std::string& name, config::Section& section) {
    EurekaSettings settings{.urls = parse_registry_urls(section, R"(["http://eureka:8761/eureka/"])")};
    section.read("refresh", settings.refresh, 10ms);
    section.read("prefer_ip", settings.prefer_ip);

    return [name, settings](Context& context, const std::shared_ptr<Registry>& running) {
        auto eureka = std::dynamic_pointer_cast<Eureka>(running);
        if (!eureka) eureka = std::make_shared<Eureka>(context, name);
        eureka->configure(settings);
        return eureka;
    };
}

}  // namespace gatehouse::discovery
