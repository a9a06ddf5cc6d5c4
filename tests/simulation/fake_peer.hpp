#pragma once

#include "http/stream.hpp"
#include "payload.hpp"

namespace gatehouse::simulation {

// What a fake client and a fake server have in common: each sends one body and takes another, as a codec
// does, and may pause, stall or break off at any point.
template <typename Head>
class FakePeer : public http::MessageSink<Head>, Pinned {
public:
    FakePeer(Scheduler& scheduler, std::string name) : scheduler_{scheduler}, name_{std::move(name)} {}

    bool is_open() const { return link_.is_open(); }

protected:
    ~FakePeer() = default;

    virtual void break_off() = 0;
    virtual void on_progress() {}

    // `flow` is what the head was answered with.
    void begin_sending(Payload payload, bool has_trailers, http::Flow flow) {
        unsent_ = payload.bytes();
        largest_chunk_ = std::clamp<std::size_t>(payload.size / scheduler_.one_of<std::size_t>({1, 2, 8}), 1,
                                                 ReadBuffer::usual_size);
        if (has_trailers) trailers_.add("x-trailer", "1");
        is_sending_ = true;
        is_paused_ = flow == http::Flow::pause;
        scheduler_.chance(40) ? send_one_read() : send_later();
    }

    http::Flow body(const Chunk& chunk) override {
        scheduler_.trace("{} gets {} bytes", name_, chunk.size());
        check(link_.is_open() && is_receiving_, "a chunk comes only within a body");
        received_.take(chunk);
        on_progress();
        if (!has_paused_ && scheduler_.chance(pause_percent_)) {
            has_paused_ = true;
            tally("a peer pauses");
            if (!stalls()) scheduler_.within(pace_, [this] { stop_pausing(); });
        }
        return link_.pause_if(has_paused_);
    }

    void end(const http::Headers& trailers) override {
        scheduler_.trace("{} gets the end", name_);
        check(link_.is_open() && std::exchange(is_receiving_, false), "an end comes only within a body");
        link_.note_end();
        // No fake sends this. It is how the gateway cuts a gRPC response.
        if (trailers.find("grpc-status") == nullptr) received_.end();
        on_progress();
    }

    void resume() override {
        scheduler_.trace("{} is resumed", name_);
        if (std::exchange(is_paused_, false)) send_later();
    }

    void abort(Failure why) override {
        scheduler_.trace("{} is aborted: {}", name_, traits_of(why).cause);
        check(link_.is_open(), "nothing is called once a stream is over");
        link_.note_abort();
    }

    bool stalls() { return !scheduler_.is_patient && scheduler_.chance(2); }

    Scheduler& scheduler_;
    const std::string name_;
    const Duration pace_ = scheduler_.draw_pace();
    http::StreamLink link_{*this};
    PayloadCheck received_;
    bool is_receiving_ = false;

private:
    void stop_pausing() {
        has_paused_ = false;
        scheduler_.trace("{} has room again", name_);
        link_.resume_if_paused();
    }

    void send_later() {
        if (!is_sending_ || is_paused_ || std::exchange(is_scheduled_, true) || stalls()) return;
        scheduler_.within(pace_, [this] {
            is_scheduled_ = false;
            if (is_paused_) return;
            if (breaks_off_ && scheduler_.chance(30)) return break_off();
            send_one_read();
        });
    }

    // All that one read has brought is passed on, whatever is said to its first chunks.
    void send_one_read() {
        std::size_t room = ReadBuffer::usual_size;
        // It comes from the free list, so whoever keeps a chunk wrongly soon finds other bytes there.
        const auto buffer = ReadBuffer::with_room_for(room);
        while (link_.is_open() && !unsent_.empty() && room > 0) {
            const std::size_t size = std::min({1 + scheduler_.below(largest_chunk_), unsent_.size(), room});
            char* const place = &buffer->bytes[ReadBuffer::usual_size - room];
            unsent_.copy(place, size);
            unsent_.remove_prefix(size);
            room -= size;
            scheduler_.trace("{} sends {} bytes", name_, size);
            if (link_.body({{place, size}, buffer.get()}) == http::Flow::pause) is_paused_ = true;
            if (scheduler_.chance(50)) break;
        }
        if (!link_.is_open()) return;
        if (!unsent_.empty() || scheduler_.chance(30)) return send_later();
        is_sending_ = false;
        scheduler_.trace("{} ends", name_);
        link_.end(trailers_);
    }

    const std::size_t pause_percent_ = scheduler_.one_of<std::size_t>({0, 0, 20, 100});
    const bool breaks_off_ = scheduler_.chance(8);
    std::string_view unsent_;
    http::Headers trailers_;
    std::size_t largest_chunk_ = 1;
    bool is_sending_ = false;
    bool is_scheduled_ = false;
    bool is_paused_ = false;
    bool has_paused_ = false;
};

}  // namespace gatehouse::simulation
