#include "telemetry/trace.hpp"

#include <span>

#include "base/random.hpp"
#include "base/text/text.hpp"

namespace gatehouse::telemetry {
namespace {

constexpr CharSet lower_hex = decimal_digits + "abcdef";

bool is_id(std::string_view text) {
    return lower_hex.has_all(text) && text.find_first_not_of('0') != std::string_view::npos;
}

void fill_randomly(std::span<char, 16> digits) {
    const std::uint64_t bits = std::max<std::uint64_t>(random_number(), 1);  // All zeros is no identifier.
    const auto nibbles = std::bit_cast<bytes::Sixteen>(std::array{bits, bits >> 4U}) & 0xf;
    const bytes::Sixteen text = nibbles > 9 ? nibbles + ('a' - 10) : nibbles + '0';
    std::memcpy(digits.data(), &text, sizeof text);
}

Sampling b3_sampling(std::string_view text) {
    if (text == "1" || text == "true") return Sampling::yes;
    if (text == "0" || text == "false") return Sampling::no;
    return text == "d" ? Sampling::debug : Sampling::undecided;
}

}  // namespace

Trace::Trace(const TraceFields& caller) : caller_sent_b3_single_{!caller.b3.empty()} {
    fill_randomly(span_id_);
    if (!join_w3c(caller.traceparent) && !join_b3_single(caller.b3) && !join_b3_multi(caller))
        choose_trace_id();
}

[[gnu::flatten]] Trace Trace::start() {
    Trace trace;
    fill_randomly(trace.span_id_);
    trace.choose_trace_id();
    return trace;
}

void Trace::choose_trace_id() {
    fill_randomly(std::span{trace_id_}.first<16>());
    fill_randomly(std::span{trace_id_}.last<16>());
    id_size_ = 32;
}

void Trace::decide_sampling(unsigned percent) {
    if (sampling_ == Sampling::undecided)
        sampling_ = random_number() % 100 < percent ? Sampling::yes : Sampling::no;
}

Trace Trace::child() const {
    Trace span = *this;
    span.parent_id_ = span_id_;
    fill_randomly(span.span_id_);
    return span;
}

// version-trace-parent-flags. A later version may go on after another dash.
bool Trace::join_w3c(std::string_view traceparent) {
    constexpr std::size_t known_size = 55;
    if (traceparent.size() < known_size) return false;
    const bool goes_on = traceparent.size() > known_size;
    const std::string_view version = take_until(traceparent, '-');
    const std::string_view trace_id = take_until(traceparent, '-');
    const std::string_view parent_id = take_until(traceparent, '-');
    const std::string_view flags = take_until(traceparent, '-');

    const auto is_byte = [](std::string_view text) { return text.size() == 2 && lower_hex.has_all(text); };
    if (!is_byte(version) || version == "ff" || (version == "00" && goes_on) || !is_byte(flags)) return false;
    if (trace_id.size() != 32 || !join(Source::w3c, trace_id, parent_id)) return false;
    sampling_ = (parse_digits<unsigned>(flags, 16).value_or(0) & 1U) != 0 ? Sampling::yes : Sampling::no;
    return true;
}

// trace-span[-sampling][-parent], or a sampling decision alone.
bool Trace::join_b3_single(std::string_view b3) {
    if (b3.size() == 1) sampling_ = b3_sampling(b3);
    const std::string_view trace_id = take_until(b3, '-');
    if (!join(Source::b3_single, trace_id, take_until(b3, '-'))) return false;
    sampling_ = b3_sampling(take_until(b3, '-'));
    return true;
}

bool Trace::join_b3_multi(const TraceFields& caller) {
    if (sampling_ == Sampling::undecided) {
        sampling_ = caller.b3_flags == "1" ? Sampling::debug : b3_sampling(caller.b3_sampled);
    }
    return join(Source::b3_multi, caller.b3_trace_id, caller.b3_span_id);
}

bool Trace::join(Source source, std::string_view trace_id, std::string_view parent_id) {
    if ((trace_id.size() != 16 && trace_id.size() != 32) || parent_id.size() != 16) return false;
    if (!is_id(trace_id) || !is_id(parent_id)) return false;
    trace_id_.fill('0');
    std::ranges::copy_backward(trace_id, trace_id_.end());
    std::ranges::copy(parent_id, parent_id_.begin());
    id_size_ = static_cast<std::uint8_t>(trace_id.size());
    source_ = source;
    return true;
}

}  // namespace gatehouse::telemetry
