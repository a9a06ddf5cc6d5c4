#include "net/loop/reread.hpp"

namespace gatehouse::net {

Reread::Reread(Loop& loop, ThreadPool& pool, std::function<Reading()> prepare)
    : pool_{pool}, prepare_{std::move(prepare)} {
    mailbox_->deliver_to(&loop);
}

void Reread::start() {
    is_wanted_again_ = std::exchange(is_reading_, true);
    if (is_wanted_again_) return;
    const Reading reading = prepare_();
    const auto finish = [take = reading.take, weak = std::weak_ptr{self_}] {
        const auto self = weak.lock();
        if (!self) return;
        take();
        (*self)->is_reading_ = false;
        if ((*self)->is_wanted_again_) (*self)->start();
    };
    const auto report = [mailbox = mailbox_, finish] { mailbox->post(finish); };
    if (pool_.submit(reading.read, report)) return;
    // A process that is out of threads must still follow its files.
    reading.read();
    report();
}

}  // namespace gatehouse::net
