#include "server/listeners/certificate_watch.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

std::vector<std::string> files_of(const net::TlsServer& tls) {
    std::vector<std::string> paths;
    for (const net::Certificate& each : tls.settings().certificates)
        paths.insert(paths.end(), {each.chain_path(), each.key_path()});
    return paths;
}

}  // namespace

CertificateWatch::CertificateWatch(net::Loop& loop, std::string listener,
                                   std::shared_ptr<const net::TlsServer>& tls,
                                   std::function<void()> on_renewed)
    : listener_{std::move(listener)},
      tls_{tls},
      on_renewed_{std::move(on_renewed)},
      watch_{loop, files_of(*tls), [this] { reload(); }} {}

void CertificateWatch::reload() {
    last_error_.clear();
    const auto keep_old = [&](const Error& error) {
        last_error_ = error.message;
        log::warn("listener {}: keeping the old certificate: {}", listener_, error.message);
    };
    net::TlsServer::Settings settings = tls_->settings();
    std::size_t renewed = 0;
    for (net::Certificate& certificate : settings.certificates) {
        const auto loaded = net::Certificate::load(certificate.chain_path(), certificate.key_path());
        if (!loaded) keep_old(loaded.error());
        if (!loaded || loaded->digest() == certificate.digest()) continue;
        if (loaded->has_expired()) {
            keep_old({"the one in " + loaded->chain_path() + " has expired"});
            continue;
        }
        certificate = *loaded;
        ++renewed;
    }
    if (renewed == 0) return;

    const auto tls = net::TlsServer::make(std::move(settings));
    if (!tls) return keep_old(tls.error());
    tls_ = *tls;
    on_renewed_();
    log::info("listener {}: {} renewed", listener_, counted(renewed, "certificate"));
}

}  // namespace gatehouse::server
