#include "server/listeners/certificate_watch.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

std::vector<std::string> certificate_files_of(const Listener& listener) {
    std::vector<std::string> paths;
    for (const net::Certificate& each : listener.listener_config.tls->settings().certificates)
        paths.insert(paths.end(), {each.chain_path(), each.key_path()});
    return paths;
}

}  // namespace

struct CertificateWatch::Renewal {
    // It blocks.
    void read() {
        net::TlsServer::Settings settings = tls->settings();
        for (net::Certificate& certificate : settings.certificates) {
            const auto loaded = net::Certificate::load(certificate.chain_path(), certificate.key_path());
            if (!loaded) problems.push_back(loaded.error().message);
            if (!loaded || loaded->digest() == certificate.digest()) continue;
            if (loaded->has_expired()) {
                problems.push_back("the one in " + loaded->chain_path() + " has expired");
                continue;
            }
            certificate = *loaded;
            ++renewed;
        }
        if (renewed == 0) return;
        if (const auto made = net::TlsServer::make(std::move(settings))) {
            tls = *made;
        } else {
            problems.push_back(made.error().message);
            renewed = 0;
        }
    }

    std::shared_ptr<const net::TlsServer> tls;
    std::size_t renewed = 0;
    std::vector<std::string> problems;
};

CertificateWatch::CertificateWatch(net::Loop& loop, net::ThreadPool& reader, Listener& listener,
                                   std::function<void()> on_renewal)
    : listener_{listener},
      on_renewal_{std::move(on_renewal)},
      reread_{loop, reader, [this] { return prepare(); }},
      files_{loop, certificate_files_of(listener), [this] { reread_.start(); }} {}

net::Reread::Reading CertificateWatch::prepare() {
    const auto renewal = std::make_shared<Renewal>(Renewal{listener_.listener_config.tls});
    return {[renewal] { renewal->read(); }, [this, renewal] { take(*renewal); }};
}

void CertificateWatch::take(const Renewal& renewal) {
    for (const std::string& problem : renewal.problems)
        log::warn("listener {}: keeping the old certificate: {}", listener_.name, problem);
    listener_.renewal_error = renewal.problems.empty() ? "" : renewal.problems.back();
    listener_.listener_config.tls = renewal.tls;
    if (renewal.renewed > 0) {
        on_renewal_();
        log::info("listener {}: {} renewed", listener_.name, counted(renewal.renewed, "certificate"));
    }
}

}  // namespace gatehouse::server
