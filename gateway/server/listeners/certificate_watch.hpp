#pragma once

#include "net/loop/file_watch.hpp"
#include "net/loop/mailbox.hpp"
#include "net/loop/thread_pool.hpp"
#include "server/listeners/listeners.hpp"

namespace gatehouse::server {

// Renews a listener's certificates when their files change. The files are read on another thread. A pair that
// does not load, as when only one of its files has been written so far, leaves the old certificate serving.
class CertificateWatch : Pinned {
public:
    // `listener` has TLS, and outlives it. `on_renewal` is called after each change to it.
    CertificateWatch(net::Loop& loop, net::ThreadPool& reader, Listener& listener,
                     std::function<void()> on_renewal);
    ~CertificateWatch() { mailbox_->deliver_to(nullptr); }

private:
    struct Renewal;

    void read_files();
    void take(const Renewal& renewal);

    net::ThreadPool& reader_;
    Listener& listener_;
    std::function<void()> on_renewal_;
    std::shared_ptr<net::Mailbox> mailbox_ = std::make_shared<net::Mailbox>();
    std::shared_ptr<CertificateWatch*> self_ = std::make_shared<CertificateWatch*>(this);
    net::FileWatch files_;
    bool is_reading_ = false;
    bool has_changed_meanwhile_ = false;
};

}  // namespace gatehouse::server
