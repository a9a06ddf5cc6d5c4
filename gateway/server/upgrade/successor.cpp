#include "server/upgrade/successor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <boost/json/serialize.hpp>
#include <csignal>

#include "base/files.hpp"
#include "config/units.hpp"

namespace gatehouse::server {
namespace {

constexpr Duration ready_timeout = 1min;

// systemd's watchdog variables would otherwise be for this process alone.
std::vector<std::string> environment_with(const FileDescriptor& handover) {
    std::vector<std::string> variables{fmt::format("{}={}", handover_variable, handover.get())};
    for (char** each = environ; *each != nullptr; ++each) {
        if (!std::string_view{*each}.starts_with("WATCHDOG_PID=")) variables.emplace_back(*each);
    }
    return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

// systemd does not wait for a main process that is not its own child, so a middle process starts it and
// exits. `report` gets the process's ID, or an error number below zero.
void spawn_as_orphan(char** arguments, char** environment, const posix_spawn_file_actions_t& actions,
                     int report) {
    const pid_t middle = ::vfork();
    if (middle == 0) {
        pid_t process = 0;
        const int error = ::posix_spawn(&process, arguments[0], &actions, nullptr, arguments, environment);
        if (error != 0) process = -error;
        ::_exit(::write(report, &process, sizeof process) > 0 ? 0 : 1);
    }
    if (middle > 0) ::waitpid(middle, nullptr, 0);
}

Result<pid_t> start_program(std::vector<std::string> arguments, std::vector<std::string> environment,
                            const std::vector<int>& descriptors) {
    std::array<int, 2> ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return system_error("cannot make a pipe");
    const std::array report{FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    // Onto itself, which keeps it open in that one program.
    for (const int descriptor : descriptors)
        ::posix_spawn_file_actions_adddup2(&actions, descriptor, descriptor);
    spawn_as_orphan(pointers_to(arguments).data(), pointers_to(environment).data(), actions, report[1].get());
    ::posix_spawn_file_actions_destroy(&actions);

    pid_t process = -EAGAIN;
    if (::read(report[0].get(), &process, sizeof process) > 0 && process > 0) return process;
    errno = -process;
    return system_error("cannot run " + arguments.front());
}

}  // namespace

Successor::Successor(net::Loop& loop, const std::string& configuration, boost::json::object state,
                     std::vector<int> descriptors, OnResult on_result)
    : on_result_{std::move(on_result)},
      watch_{loop, [this](net::Watch::Events /*events*/) { read(); }},
      timeout_{loop.timers(), [this] {
                   fail("the new process was not ready within " + config::format_duration(ready_timeout));
               }} {
    const auto error = spawn(configuration, std::move(state), std::move(descriptors));
    if (error) received_ = error->message;
    if (!error) watch_.start(channel_.get(), {.readable = true});
    loop.update_clock();
    timeout_.start(error ? 0s : ready_timeout);
}

std::optional<Error> Successor::spawn(const std::string& configuration, boost::json::object state,
                                      std::vector<int> descriptors) {
    std::array<int, 2> ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
    channel_ = FileDescriptor{ends[0]};
    const FileDescriptor write_end{ends[1]};
    const FileDescriptor file{::memfd_create("gatehouse-handover", MFD_CLOEXEC)};

    descriptors.insert(descriptors.end(), {write_end.get(), file.get()});
    state["format"] = 1;
    state["channel"] = write_end.get();
    if (auto error = write_all(file, serialize(state), "cannot write the handover")) return error;
    ::lseek(file.get(), 0, SEEK_SET);

    // Unlike /proc/self/exe, this follows a link that has been turned to a new version.
    const auto* const program =
        reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
    const auto process =
        start_program({program, "run", "--config", configuration}, environment_with(file), descriptors);
    if (!process) return process.error();
    process_ = *process;
    return std::nullopt;
}

void Successor::read() {
    std::array<char, 4096> piece{};
    const ssize_t size = ::read(channel_.get(), piece.data(), piece.size());
    // One that has closed its end is on its way out, and its ID may soon be another's.
    if (size == 0) process_ = 0;
    if (size <= 0 || received_.size() > 1_MiB)
        return fail("the new process ended without saying why; see the log");
    received_.append(piece.data(), static_cast<std::size_t>(size));
    std::string_view words = std::string_view{received_}.substr(0, received_.size() - 1);
    if (!received_.ends_with('\n') || take_until(words, ' ') != ready_word) return;
    Ready ready{std::exchange(process_, 0)};
    while (!words.empty()) ready.registrations.emplace(take_until(words, ' '));
    std::exchange(on_result_, nullptr)(ready);
}

void Successor::fail(const std::string& why) {
    if (process_ > 0) ::kill(std::exchange(process_, 0), SIGKILL);
    std::exchange(on_result_, nullptr)(Error{received_.empty() ? why : received_});
}

// It may be serving already.
Successor::~Successor() {
    if (process_ > 0) ::kill(process_, SIGTERM);
}

}  // namespace gatehouse::server
