#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <functional>
#include <string>

#include "base/memory/pinned.hpp"
#include "config/units.hpp"
#include "http/message/headers.hpp"

namespace gatehouse::filters {

// One message's body on its way past the filters. It is held while they look at the head, and may then be
// collected, replaced or given transformers. After release() it streams through those.
class Body : Pinned {
public:
    static constexpr std::size_t most_collected = 64_MiB;

    class Neighbours {
    public:
        virtual void pass_on(std::string_view chunk) = 0;
        virtual void pass_on_end(const http::Headers& trailers) = 0;
        // wants_more() has become true.
        virtual void resume_source() = 0;
        virtual void on_transformer_failed() = 0;

    protected:
        ~Neighbours() = default;
    };

    class Transformer {
    public:
        // Appends to `out`. False if it has failed.
        [[nodiscard]] virtual bool transform(std::string_view chunk, bool is_last, std::string& out) = 0;

    protected:
        ~Transformer() = default;
    };

    enum class Kind : std::uint8_t {
        ordinary,
        absent,
        tunnel,  // It passes untouched, and reads as empty.
        lost,    // Some of it has gone to a backend.
    };
    enum class Collected : std::uint8_t { whole, too_large, lost };

    explicit Body(Neighbours& neighbours) : neighbours_{neighbours} {}

    // Begins holding, with what has come so far. Transformers stay, for the rest.
    void hold(Kind kind, std::string so_far = {},
              std::optional<http::Headers> trailers_if_ended = std::nullopt);
    // For a new message in the place of this one.
    void forget_transformers() { transformers_.clear(); }
    void release();

    // From the source.
    void take(std::string_view chunk);
    void end(const http::Headers& trailers);

    // For filters, while it is held.

    // Nothing if `on_collected` is to be called later.
    std::optional<Collected> collect(std::size_t limit, std::function<void(Collected)> on_collected);
    void stop_collecting() { on_collected_ = nullptr; }
    std::string_view held() const { return kind_ == Kind::tunnel ? std::string_view{} : held_; }
    // A replacement keeps the trailers of a body that had ended. Both are false if they fail. `transformer`
    // outlives the body's use.
    [[nodiscard]] bool replace(std::string content);
    [[nodiscard]] bool add_transformer(Transformer& transformer);

    bool is_held() const { return is_held_; }
    bool wants_more() const { return on_collected_ != nullptr; }
    bool has_ended() const { return has_ended_; }
    bool has_trailers() const { return !trailers_.empty(); }
    // Even if there is nothing for it to transform.
    bool was_offered_a_transformer() const { return was_offered_a_transformer_; }
    bool is_replaced() const { return is_replaced_; }
    // Its length is no longer the one that was declared.
    bool is_changed() const { return is_replaced_ || !transformers_.empty(); }

private:
    std::optional<Collected> collected() const;
    void report_if_collected();
    std::optional<std::string_view> transformed(std::string_view chunk, bool is_last);

    Neighbours& neighbours_;
    Kind kind_ = Kind::absent;
    std::string held_;
    http::Headers trailers_;
    boost::container::small_vector<Transformer*, 2> transformers_;
    std::array<std::string, 2> scratch_;
    std::function<void(Collected)> on_collected_;
    std::size_t limit_ = 0;
    bool is_held_ = false;
    bool has_ended_ = false;
    bool is_replaced_ = false;
    bool was_offered_a_transformer_ = false;
};

}  // namespace gatehouse::filters
