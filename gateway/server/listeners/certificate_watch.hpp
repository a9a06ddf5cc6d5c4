#pragma once

#include "net/loop/file_watch.hpp"
#include "net/loop/reread.hpp"
#include "server/listeners/listeners.hpp"

namespace gatehouse::server {

// Renews a listener's certificates when their files change. The files are read on another thread. A pair that
// does not load, as when only one of its files has been written so far, leaves the old certificate serving.
class CertificateWatch : Pinned {
public:
    // `listener` has TLS, and outlives it. `on_renewal` is called after each change to it.
    CertificateWatch(net::Loop& loop, net::ThreadPool& reader, Listener& listener,
                     std::function<void()> on_renewal);

private:
    struct Renewal;

    net::Reread::Reading prepare();
    void take(const Renewal& renewal);

    Listener& listener_;
    std::function<void()> on_renewal_;
    net::Reread reread_;
    net::FileWatch files_;
};

}  // namespace gatehouse::server
