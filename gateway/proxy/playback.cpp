#include "proxy/playback.hpp"

namespace gatehouse::proxy {

void Playback::play() {
    // A filter that holds or drops the body may never say `pause`.
    constexpr int most_pieces_in_a_turn = 4;
    using Kind = filters::ResponseSource::Piece::Kind;
    go_on_.unlink();
    for (int pieces = 0; source_ != nullptr; ++pieces) {
        if (pieces == most_pieces_in_a_turn) return loop_.yield(go_on_);
        const auto [kind, bytes] = source_->next(go_on_);
        if (kind == Kind::pending) return;
        if (kind != Kind::bytes) stop();
        if (kind == Kind::end) return sink_.on_response_end({});
        if (kind == Kind::broken) return sink_.on_broken_off(Failure::file_unreadable);
        if (sink_.on_response_body(bytes) == http::Flow::pause) return;
    }
}

}  // namespace gatehouse::proxy
