#include "server/listeners/listener_manager.hpp"

#include "net/tcp/socket.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

// Each client may need a backend connection too, and files and registries need a few.
std::size_t connections_that_descriptors_allow() {
    constexpr std::size_t reserve = 32;
    return (std::max(net::prepare_for_many_descriptors(), 2 * reserve) - reserve) / 2;
}

// Returns how many it has renewed. A pair that does not load, as when only one of its files has been
// written so far, leaves the old certificate serving.
std::size_t renew_certificates(Listener& listener) {
    listener.renewal_error.clear();
    const auto keep_old = [&](const Error& error) {
        listener.renewal_error = error.message;
        log::warn("listener {}: keeping the old certificate: {}", listener.name, error.message);
    };
    net::TlsServer::Settings settings = listener.listener_config.tls->settings();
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
    if (renewed == 0) return 0;

    const auto tls = net::TlsServer::make(std::move(settings));
    if (!tls) keep_old(tls.error());
    if (tls) listener.listener_config.tls = *tls;
    return tls ? renewed : 0;
}

}  // namespace

ListenerManager::ListenerManager(net::Loop& loop, WorkerPool& workers, admin::Listener& admin,
                                 const std::string& ticket_keys)
    : loop_{loop}, workers_{workers}, admin_{admin} {
    ticket_keys_.restore(ticket_keys);
    share_ticket_keys();
}

void ListenerManager::use(Listeners opened) {
    for (const Listener& listener : opened.for_clients) {
        if (std::ranges::count(listeners_.for_clients, listener.id(), &Listener::id) > 0) continue;
        log::info("listening on {} ({}, {})", net::local_address(*listener.socket).text(), listener.name,
                  listener.listener_config.tls ? "TLS" : "plain");
    }
    if (opened.admin && (!listeners_.admin || listeners_.admin->socket != opened.admin->socket))
        log::info("the admin listener is at http://{}/", net::local_address(*opened.admin->socket).text());
    certificate_watches_.clear();
    listeners_ = std::move(opened);
}

void ListenerManager::accept(std::size_t max_connections, const std::shared_ptr<void>& latch) {
    const std::size_t allowed = std::min(max_connections, connections_that_descriptors_allow());
    if (!std::exchange(has_accepted_, true) && allowed < max_connections)
        log::info("max_connections is lowered to {} by the limit on open files", allowed);
    workers_.listen_on(listeners_.for_clients, allowed, latch);

    certificate_watches_.clear();
    for (Listener& listener : listeners_.for_clients) {
        if (!listener.listener_config.tls) continue;
        std::vector<std::string> paths;
        for (const net::Certificate& each : listener.listener_config.tls->settings().certificates)
            paths.insert(paths.end(), {each.chain_path(), each.key_path()});
        certificate_watches_.emplace_back(loop_, std::move(paths), [this, &listener, allowed] {
            const std::size_t renewed = renew_certificates(listener);
            if (renewed == 0) return;
            workers_.listen_on(listeners_.for_clients, allowed, nullptr);
            log::info("listener {}: {} renewed", listener.name, counted(renewed, "certificate"));
        });
    }
}

void ListenerManager::open_admin(const std::optional<setup::AdminSettings>& settings) {
    if (settings) admin_.admit(settings->hosts, settings->access);
    admin_.listen_on(listeners_.admin ? listeners_.admin->socket : nullptr);
}

void ListenerManager::close(std::function<void()> then) {
    if (listeners_.for_clients.empty()) return;
    certificate_watches_.clear();
    listeners_.for_clients.clear();
    workers_.listen_on({}, 0, make_latch(loop_, std::move(then)));
}

std::vector<Listener> ListenerManager::all() const {
    std::vector<Listener> open = listeners_.for_clients;
    if (listeners_.admin) open.push_back(*listeners_.admin);
    return open;
}

discovery::BoundListeners ListenerManager::addresses() const {
    discovery::BoundListeners bound;
    for (const Listener& listener : listeners_.for_clients)
        bound.emplace(listener.name, net::local_address(*listener.socket));
    return bound;
}

void ListenerManager::add_certificates_to(admin::Overview& overview) const {
    for (const Listener& listener : listeners_.for_clients) {
        if (!listener.listener_config.tls) continue;
        for (const net::Certificate& certificate : listener.listener_config.tls->settings().certificates)
            overview.certificates.emplace_back(listener.name, certificate);
        overview.renewal_errors[listener.name] = listener.renewal_error;
    }
}

void ListenerManager::share_ticket_keys() {
    workers_.broadcast().send([keys = ticket_keys_](std::size_t) { keys.use_on_this_thread(); });
    ticket_timer_.start(net::TicketKeys::rotation_period);
}

}  // namespace gatehouse::server
