#include "server/listeners.hpp"

#include "http/uri.hpp"
#include "net/self_signed.hpp"
#include "net/socket.hpp"

namespace gatehouse::server {
namespace {

Result<std::shared_ptr<const FileDescriptor>> socket_for(const ListenerSettings& settings,
                                                         const Configuration& configuration,
                                                         const std::vector<Listener>& running) {
    if (const auto same = std::ranges::find(running, settings.id, &Listener::id); same != running.end())
        return same->socket;

    const bool port_has_v4_listener =
        std::ranges::any_of(configuration.listeners, [&](const ListenerSettings& other) {
            return other.address.port == settings.address.port && other.address.ip.is_v4();
        });
    auto socket = net::listen_on(settings.address, port_has_v4_listener);
    if (!socket) return socket.error();
    return std::make_shared<const FileDescriptor>(std::move(*socket));
}

Result<std::shared_ptr<const net::TlsServer>> tls_for(const ListenerSettings& settings,
                                                      const std::string& state_dir) {
    if (settings.self_signed_names.empty()) return settings.tls;
    TextBuffer path;
    http::append_encoded(path << state_dir << "/self-signed/", settings.name);
    const auto certificate = net::keep_self_signed(settings.self_signed_names, std::string{path.view()});
    if (!certificate) return certificate.error();
    net::TlsServer::Settings tls = settings.client_policy;
    tls.certificates = {*certificate};
    return net::TlsServer::make(std::move(tls));
}

}  // namespace

std::vector<Listener> open_listeners(const Configuration& configuration, const std::vector<Listener>& running,
                                     config::Diagnostics& diagnostics) {
    if (configuration.listeners.empty()) {
        configuration.document->root().error(
            R"(has no listener; add one, such as [listeners.http] with address = "127.0.0.1:8080")");
    }
    std::vector<Listener> listeners;
    for (const ListenerSettings& settings : configuration.listeners) {
        const auto socket = socket_for(settings, configuration, running);
        const auto tls = tls_for(settings, configuration.gateway.state_dir);
        if (socket && tls) {
            listeners.push_back({settings.name, *socket, {settings.id, *tls, settings.proxy_protocol}});
        } else {
            diagnostics.error(settings.position, "[listeners." + settings.name + "] " +
                                                     (socket ? tls.error() : socket.error()).message);
        }
    }
    return listeners;
}

}  // namespace gatehouse::server
