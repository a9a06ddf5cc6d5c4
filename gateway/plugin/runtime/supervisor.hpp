#pragma once

#include "http/client/url_resolver.hpp"
#include "plugin/runtime/worker_context.hpp"

namespace gatehouse::plugin {

// The control thread's part in running plugins: it has a worker context of its own, watches the workers', and
// resolves the URLs that hooks fetch.
class Supervisor : Pinned {
public:
    // The workers' contexts, which `runtime` lists, outlive the running of `loop`.
    Supervisor(net::Loop& loop, Runtime& runtime, http::UrlResolver& resolver);
    ~Supervisor();

    WorkerContext& worker() { return worker_; }
    http::UrlResolver& resolver() { return resolver_; }
    // From now on, for as long as there are plugins.
    void look_at_workers();

private:
    net::Loop& loop_;
    Runtime& runtime_;
    http::Pools pools_{loop_};
    http::UrlResolver& resolver_;
    WorkerContext worker_{loop_, pools_, runtime_, std::nullopt};
    net::Timer next_look_{loop_.timers(), [this] { look_at_workers(); }};
};

}  // namespace gatehouse::plugin
