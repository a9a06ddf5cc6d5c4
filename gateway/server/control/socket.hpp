#pragma once

#include <functional>
#include <list>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "net/loop/loop.hpp"

namespace gatehouse::server {

// Takes commands on the control thread. A client sends one line, gets one back, and is then closed.
class ControlSocket : Pinned {
public:
    // For once, at any later time on this thread, even after the socket is gone.
    using Reply = std::function<void(const std::string& line)>;
    using Handler = std::function<void(std::string_view line, Reply reply)>;

    ControlSocket(net::Loop& loop, Handler handler) : loop_{loop}, handler_{std::move(handler)} {}
    ~ControlSocket() { stop_listening(); }

    struct ListenError {
        Error error;
        bool is_in_use = false;  // By a daemon that is running.
    };
    // What a daemon that was killed has left at `path` is replaced.
    [[nodiscard]] std::optional<ListenError> listen_at(const std::string& path);
    // Makes `link` lead to it as well.
    [[nodiscard]] std::optional<ListenError> link_from(const std::string& link);
    // So that a successor can begin.
    void stop_listening();

    // For an upgrade. The descriptor is negative if it does not listen.
    int descriptor() const { return socket_.get(); }
    const std::vector<std::string>& files() const { return own_files_; }
    void take_over(FileDescriptor socket, std::vector<std::string> files);
    void leave_to_successor();

private:
    class Client;

    void own(std::string file);
    void accept();
    void remove_closed();

    net::Loop& loop_;
    Handler handler_;
    FileDescriptor socket_;
    std::vector<std::string> own_files_;
    FileDescriptor folder_lock_;
    net::Watch watch_{loop_, [this](net::Watch::Events /*events*/) { accept(); }};
    net::Timer accept_retry_{loop_.timers(), [this] { watch_.start(socket_.get(), {.readable = true}); }};
    std::list<std::shared_ptr<Client>> clients_;
    net::Task remove_closed_{[this] { remove_closed(); }};
};

}  // namespace gatehouse::server
