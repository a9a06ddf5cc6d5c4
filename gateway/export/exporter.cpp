#include "export/exporter.hpp"

#include "config/units.hpp"
#include "export/span.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::exporting {
namespace {

constexpr std::size_t max_waiting = 8_MiB;
constexpr std::size_t message_size = 1_MiB;
constexpr std::size_t batch_size = 64_KiB;
constexpr Duration batch_delay = 250ms;

}  // namespace

void Exporter::configure(std::optional<Settings> settings, std::string service) {
    service_ = std::move(service);
    if (settings == settings_) return;
    settings_ = std::move(settings);
    send_if_due();
}

void Exporter::offer(Batch batch) {
    if ((unsettled_bytes_ += batch.bytes.size()) > max_waiting) return settle(batch, dropped_);
    loop_.post([this, batch = std::move(batch)]() mutable {
        queue_.push_back(std::move(batch));
        send_if_due();
    });
}

void Exporter::send_if_due() {
    for (; !queue_.empty() && (!settings_ || queue_.front().format != settings_->format); queue_.pop_front())
        settle(queue_.front(), dropped_);
    if (settings_ && !queue_.empty() && !fetch_ && !pause_.is_running()) send(*settings_);
}

void Exporter::send(const Settings& settings) {
    being_sent_ = {settings.format};
    for (; !queue_.empty() && queue_.front().format == settings.format &&
           being_sent_.bytes.size() < message_size;
         queue_.pop_front()) {
        being_sent_.bytes += queue_.front().bytes;
        being_sent_.spans += queue_.front().spans;
    }

    const bool is_otlp = settings.format == Format::otlp;
    auto request = http::Fetch::Request::to("POST", "", settings.url.path);
    request.body = is_otlp ? otlp_message(being_sent_.bytes, service_) : zipkin_message(being_sent_.bytes);
    http::Headers& headers = request.head.headers;
    Arena& arena = headers.arena();
    headers.add("content-type", is_otlp ? "application/x-protobuf" : "application/json");
    for (const auto& [name, value] : settings.headers) headers.set(arena.copy(name), arena.copy(value));
    fetch_.emplace(client_, settings.url, std::move(request), http::Fetch::Bounds{10s, 1_MiB},
                   [this](const Result<http::Fetch::Response>& answer) { on_answer(answer); });
}

void Exporter::on_answer(const Result<http::Fetch::Response>& answer) {
    fetch_.reset();
    const bool is_taken = answer && answer->head.status / 100 == 2;
    settle(std::exchange(being_sent_, {}), is_taken ? exported_ : dropped_);
    if (is_taken && is_failing_) log::info("the collector takes spans again");
    if (!is_taken && !is_failing_) {
        log::warn("spans are dropped, since the collector failed: {}",
                  answer ? fmt::format("it answered {}", answer->head.status) : answer.error().message);
    }
    is_failing_ = !is_taken;
    is_taken ? send_if_due() : pause_.start(1s);
}

void Exporter::settle(const Batch& batch, std::atomic<std::uint64_t>& count) {
    count += batch.spans;
    unsettled_bytes_ -= batch.bytes.size();
    unsettled_spans_ -= batch.spans;
}

void Batcher::add(const telemetry::AccessRecord& record, Format format, std::string_view service) {
    if (format != batch_.format) flush();
    batch_.format = format;
    const auto append = [&](const Span& span) {
        format == Format::otlp ? append_otlp(batch_.bytes, span) : append_zipkin(batch_.bytes, span, service);
    };
    for_each_span(record, std::ref(append));
    batch_.spans += 1 + record.attempts.size();
    exporter_.unsettled_spans_ += 1 + record.attempts.size();
    if (batch_.bytes.size() >= batch_size) return flush();
    if (!timer_.is_running()) timer_.start(batch_delay);
}

void Batcher::flush() {
    timer_.stop();
    if (batch_.spans > 0) exporter_.offer(std::exchange(batch_, {}));
}

}  // namespace gatehouse::exporting
