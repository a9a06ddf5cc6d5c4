#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/loop/file_watch.hpp"
#include "net/tls/tls_server.hpp"

namespace gatehouse::server {

// Picks up one listener's renewed certificate files without a reload. A pair that does not load, as when only
// one of its files has been written so far, leaves the old certificate serving. For the control thread.
class CertificateWatch : Pinned {
public:
    // Keeps `tls`, which must outlive it, up to date, and calls back after each change.
    CertificateWatch(net::Loop& loop, std::string listener, std::shared_ptr<const net::TlsServer>& tls,
                     std::function<void()> on_renewed);

    const std::string& listener() const { return listener_; }
    // Why the files as they are now do not serve. Empty if they do.
    const std::string& last_error() const { return last_error_; }

private:
    void reload();

    std::string listener_;
    std::string last_error_;
    std::shared_ptr<const net::TlsServer>& tls_;
    std::function<void()> on_renewed_;
    net::FileWatch watch_;
};

}  // namespace gatehouse::server
