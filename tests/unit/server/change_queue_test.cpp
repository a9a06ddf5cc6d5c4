#include "server/control/change_queue.hpp"

#include "catch.hpp"

namespace gatehouse::server {
namespace {

struct WithChangeQueue {
    // One that goes on until finish().
    void submit(const std::string& name, const Command& command) {
        queue.submit(
            name,
            [this, name](const Command&) {
                made.push_back(name);
                queue.hold();
            },
            command);
    }
    Command asked(const std::string& name) {
        return {R"({"command": ")" + name + R"("})",
                [this](const std::string& line) { answers.push_back(line); }};
    }

    using Names = std::vector<std::string>;
    Names made;
    Names answers;
    Names rejected;
    ChangeQueue queue{[this](const Command& command) { rejected.push_back(command["command"]); }};
};

TEST_CASE_METHOD(WithChangeQueue, "changes wait for the start and for each other, in order") {
    submit("a", asked("a"));
    queue.submit(
        "quick", [this](const Command&) { made.emplace_back("quick"); }, asked("quick"));
    submit("b", asked("b"));
    CHECK(made.empty());
    queue.finish();
    CHECK(made == Names{"a"});
    queue.finish();
    CHECK(made == Names{"a", "quick", "b"});
    queue.finish();
    submit("c", asked("c"));
    CHECK(made.back() == "c");
}

TEST_CASE_METHOD(WithChangeQueue,
                 "one signal of a kind waits, even when commands are refused for being too many") {
    for (std::size_t count = 0; count <= ChangeQueue::max_waiting; ++count) submit("reload", asked("reload"));
    REQUIRE(answers.size() == 1);
    CHECK(answers.front().find("too many") != std::string::npos);
    CHECK(!queue.has_waiting_signal("reload"));

    for (const char* const name : {"reload", "upgrade", "reload"}) submit(name, {});
    CHECK(queue.has_waiting_signal("reload"));
    for (std::size_t count = 0; count < 2 * ChangeQueue::max_waiting; ++count) queue.finish();
    CHECK(made.size() == ChangeQueue::max_waiting + 2);
}

TEST_CASE_METHOD(WithChangeQueue, "closing rejects each command that nobody else will answer") {
    queue.finish();
    submit("current", asked("current"));
    submit("waiting", asked("waiting"));
    const bool is_answered_by_its_maker = GENERATE(false, true);
    is_answered_by_its_maker ? queue.close_after_current() : queue.close();
    submit("late", asked("late"));
    CHECK(rejected ==
          (is_answered_by_its_maker ? Names{"waiting", "late"} : Names{"current", "waiting", "late"}));
    CHECK(made == Names{"current"});
}

}  // namespace
}  // namespace gatehouse::server
