#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gatehouse::telemetry {

// The trace fields of a request, as received. Absent ones are empty.
struct TraceFields {
    std::string_view traceparent;
    std::string_view b3;
    std::string_view b3_trace_id;
    std::string_view b3_span_id;
    std::string_view b3_sampled;
    std::string_view b3_flags;
};

enum class Level : std::uint8_t { debug, info, warn, error };
enum class Sampling : std::uint8_t { undecided, no, yes, debug };

// The gateway's own span in a trace. Identifiers are lower-case hex.
class Trace {
public:
    enum class Source : std::uint8_t { started_here, w3c, b3_single, b3_multi };

    // Joins the caller's trace, by W3C first, then single and multi-field B3, or else starts one.
    explicit Trace(const TraceFields& caller);
    static Trace start();
    // No trace: every identifier is empty.
    Trace() = default;

    // 32 digits, or 16 if that is how the caller's B3 had it.
    std::string_view id() const { return {trace_id_.end() - id_size_, id_size_}; }
    std::string_view wide_id() const { return {trace_id_.data(), id_size_ == 0 ? 0 : trace_id_.size()}; }
    std::string_view span_id() const { return {span_id_.data(), id_size_ == 0 ? 0 : span_id_.size()}; }
    std::string_view parent_id() const {
        return {parent_id_.data(), parent_id_[0] == '\0' ? 0 : parent_id_.size()};
    }
    Sampling sampling() const { return sampling_; }
    bool is_sampled() const { return sampling_ >= Sampling::yes; }
    // If nobody has.
    void decide_sampling(unsigned percent);
    // A new span, whose parent is this one.
    Trace child() const;
    // For its request's lines, in the place of the log's.
    std::optional<Level> log_level() const { return log_level_; }
    void set_log_level(std::optional<Level> level) { log_level_ = level; }
    Source source() const { return source_; }
    bool caller_sent_b3_single() const { return caller_sent_b3_single_; }

private:
    void choose_trace_id();
    bool join_w3c(std::string_view traceparent);
    bool join_b3_single(std::string_view b3);
    bool join_b3_multi(const TraceFields& caller);
    bool join(Source source, std::string_view trace_id, std::string_view parent_id);

    std::array<char, 32> trace_id_{};
    std::array<char, 16> span_id_{};
    std::array<char, 16> parent_id_{};
    std::uint8_t id_size_ = 0;
    Sampling sampling_ = Sampling::undecided;
    Source source_ = Source::started_here;
    bool caller_sent_b3_single_ = false;
    std::optional<Level> log_level_;
};

}  // namespace gatehouse::telemetry
