#include "proxy/dispatch.hpp"

#include "proxy/snapshot.hpp"

namespace gatehouse::proxy {

Dispatch dispatch(const Request& request) {
    const http::RequestHead& head = request.head;
    if (head.defect) return *head.defect;
    if (head.path == "*" || hops_left(head) == 0U) {
        if (head.method != "OPTIONS") return Failure::not_implemented;
        return OwnResponse{{.status = 200}};
    }
    const auto& https_ports = request.snapshot.https_ports;
    const auto https_port = https_ports.find(request.peer.entrance.listener);
    if (https_port != https_ports.end() && request.caller.scheme != "https") {
        if (request.caller.authority.empty()) return Failure::bad_request;
        return redirect_to_https(request, https_port->second);
    }

    const auto choice = request.snapshot.routes->find(request.for_routing);
    if (!choice) return choice.error();
    return *choice;
}

}  // namespace gatehouse::proxy
