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
    : reader_{reader},
      listener_{listener},
      on_renewal_{std::move(on_renewal)},
      files_{loop, certificate_files_of(listener), [this] { read_files(); }} {
    mailbox_->deliver_to(&loop);
}

void CertificateWatch::read_files() {
    has_changed_meanwhile_ = std::exchange(is_reading_, true);
    if (has_changed_meanwhile_) return;
    const auto renewal = std::make_shared<Renewal>(Renewal{listener_.listener_config.tls});
    const auto report = [renewal, mailbox = mailbox_, weak = std::weak_ptr{self_}] {
        mailbox->post([renewal, weak] {
            if (const auto self = weak.lock()) (*self)->take(*renewal);
        });
    };
    if (reader_.submit([renewal] { renewal->read(); }, report)) return;
    // A process that is out of threads must still renew.
    renewal->read();
    report();
}

void CertificateWatch::take(const Renewal& renewal) {
    is_reading_ = false;
    for (const std::string& problem : renewal.problems)
        log::warn("listener {}: keeping the old certificate: {}", listener_.name, problem);
    listener_.renewal_error = renewal.problems.empty() ? "" : renewal.problems.back();
    listener_.listener_config.tls = renewal.tls;
    if (renewal.renewed > 0) {
        on_renewal_();
        log::info("listener {}: {} renewed", listener_.name, counted(renewal.renewed, "certificate"));
    }
    if (has_changed_meanwhile_) read_files();
}

}  // namespace gatehouse::server
