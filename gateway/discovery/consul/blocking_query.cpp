#include "discovery/consul/blocking_query.hpp"

#include <fmt/core.h>

namespace gatehouse::discovery::consul {
namespace {

constexpr Duration least_between_queries = 100ms;
constexpr Duration pause_after_failure = 1s;

std::string with_parameter(const std::string& path, const std::string& parameter) {
    return parameter.empty() ? path : path + (path.find('?') == std::string::npos ? '?' : '&') + parameter;
}

}  // namespace

void Queries::use(std::shared_ptr<RegistryClient> client, std::string parameter) {
    client_ = std::move(client);
    parameter_ = std::move(parameter);
    restart_all();
}

void Queries::restart_all() {
    for (BlockingQuery* const query : all_) query->restart();
}

void Queries::give_turns() {
    while (running_ < max_at_once && !waiting_.empty()) take_first(waiting_).take_turn();
}

BlockingQuery::BlockingQuery(Queries& queries, std::string path, Handler handler)
    : queries_{queries}, path_{std::move(path)}, handler_{std::move(handler)} {
    restart();
    // The others would hold their turns for the long wait.
    if (queries_.all_.size() == Queries::max_at_once) queries_.restart_all();
    queries_.all_.insert(this);
}

BlockingQuery::~BlockingQuery() {
    end_turn();
    queries_.all_.erase(this);
}

void BlockingQuery::restart() {
    end_turn();
    pause_.stop();
    caller_ = std::make_unique<RegistryClient::Requester>(queries_.client_);
    index_ = 0;
    wait_for_turn();
}

void BlockingQuery::wait_for_turn() {
    if (!is_linked()) queries_.waiting_.push_back(*this);
    queries_.loop_.defer(queries_.give_turns_);
}

void BlockingQuery::take_turn() {
    has_turn_ = true;
    ++queries_.running_;
    asked_at_ = queries_.loop_.now();

    const bool blocks = index_ > 0;
    RegistryClient::Question question{
        .path = with_parameter(path_, queries_.parameter_),
        .is_follow_up = blocks,
        .format = handler_.format,
        .accept = [this](RegistryClient::Response& response) { return take(response); },
        .on_done = [this, blocks](bool succeeded) { on_done(succeeded, blocks); }};
    if (blocks) {
        const std::chrono::seconds wait = queries_.all_.size() > Queries::max_at_once ? 1s : 30s;
        question.path = with_parameter(question.path, fmt::format("index={}&wait={}s", index_, wait.count()));
        question.timeout += wait + wait / 16;  // Consul adds up to a sixteenth at random.
    }
    caller_->ask(std::move(question));
}

void BlockingQuery::end_turn() {
    if (!std::exchange(has_turn_, false)) return;
    --queries_.running_;
    queries_.loop_.defer(queries_.give_turns_);
}

std::optional<Error> BlockingQuery::take(RegistryClient::Response& response) {
    if (auto error = unless_status_is(response, {200})) return error;
    const http::Field* const field = response.head.headers.find("x-consul-index");
    const std::uint64_t index = field == nullptr ? 0 : parse_digits<std::uint64_t>(field->value).value_or(0);
    index_ = index < index_ ? 0 : index;
    return response.body ? handler_.accept(*response.body) : response.body.error();
}

void BlockingQuery::on_done(bool succeeded, bool was_blocking) {
    end_turn();
    if (!succeeded) index_ = 0;
    // A blocking query asks one node only, so the others are tried next.
    const bool is_outage = !succeeded && !was_blocking;
    if (is_outage) handler_.on_no_node_answers();
    pause_.start(is_outage
                     ? pause_after_failure
                     : std::max<Duration>(asked_at_ + least_between_queries - queries_.loop_.now(), 0s));
}

}  // namespace gatehouse::discovery::consul
