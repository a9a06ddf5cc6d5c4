#include "database.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <thread>

namespace sqlite_lookup {
namespace {

using Clock = std::chrono::steady_clock;
using Fault = DatabaseError::Fault;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Each holds a descriptor and a page cache.
constexpr size_t most_idle_connections = 16;
constexpr int steps_between_checks = 10'000;

}  // namespace

class Database::Connection {
public:
    explicit Connection(const std::string& path) : path_{path} {
        sqlite3* opened = nullptr;
        const int result =
            sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
        handle_.reset(opened);
        if (result != SQLITE_OK) fail(result);
        sqlite3_busy_handler(opened, wait_for_lock, this);
        sqlite3_progress_handler(opened, steps_between_checks, should_interrupt, this);
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    // Until this is called, it does not wait.
    void set_patience(Clock::time_point deadline, const std::atomic<bool>* abandoned) {
        deadline_ = deadline;
        abandoned_ = abandoned;
    }

    void prepare(const std::string& query) {
        if (statement_) return;
        const char* rest = query.c_str();
        Statement statement = compile_next(rest);
        if (!statement || sqlite3_stmt_readonly(statement.get()) == 0 ||
            sqlite3_column_count(statement.get()) == 0)
            throw DatabaseError{Fault::query, "must be a statement that only reads, such as SELECT"};
        if (compile_next(rest)) throw DatabaseError{Fault::query, "must be a single statement"};
        if (sqlite3_bind_parameter_count(statement.get()) != 1)
            throw DatabaseError{Fault::query, "must have one parameter, such as ?, for the key"};
        statement_ = std::move(statement);
    }

    std::optional<std::string> first_value(const std::string& key) {
        // Until it is reset, a statement holds a lock that keeps writers out.
        const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> running{statement_.get(),
                                                                              sqlite3_reset};
        int result =
            sqlite3_bind_text64(running.get(), 1, key.data(), key.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
        if (result == SQLITE_OK) result = sqlite3_step(running.get());
        if (result == SQLITE_DONE) return std::nullopt;
        if (result != SQLITE_ROW) fail(result);
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(running.get(), 0));
        if (text == nullptr) return std::nullopt;
        return std::string{text, static_cast<size_t>(sqlite3_column_bytes(running.get(), 0))};
    }

    // Whether the path now names another file, or none.
    bool is_stale() const {
        int has_moved = 0;
        sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
        return has_moved != 0;
    }

private:
    static int should_interrupt(void* self) {
        const auto* abandoned = static_cast<Connection*>(self)->abandoned_;
        return abandoned != nullptr && abandoned->load() ? 1 : 0;
    }

    static int wait_for_lock(void* self, int attempts) {
        if (should_interrupt(self) != 0 || Clock::now() >= static_cast<Connection*>(self)->deadline_)
            return 0;
        std::this_thread::sleep_for(std::chrono::milliseconds{std::min(attempts + 1, 20)});
        return 1;
    }

    // Null if only blanks and comments are left.
    Statement compile_next(const char*& text) {
        sqlite3_stmt* compiled = nullptr;
        const int result = sqlite3_prepare_v2(handle_.get(), text, -1, &compiled, &text);
        if (result != SQLITE_OK) fail(result);
        return {compiled, sqlite3_finalize};
    }

    [[noreturn]] void fail(int result) const {
        const std::string message = sqlite3_errmsg(handle_.get());
        if (result == SQLITE_ERROR) throw DatabaseError{Fault::query, message};
        throw DatabaseError{result == SQLITE_BUSY ? Fault::locked : Fault::file, path_ + ": " + message};
    }

    const std::string& path_;
    Clock::time_point deadline_;
    const std::atomic<bool>* abandoned_ = nullptr;
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
    Statement statement_{nullptr, sqlite3_finalize};
};

Database::Database(std::string path, std::string query, std::chrono::milliseconds wait)
    : path_{std::move(path)}, query_{std::move(query)}, wait_{wait} {}

Database::~Database() = default;

void Database::verify() const {
    Connection{path_}.prepare(query_);
}

std::optional<std::string> Database::look_up(const std::string& key, const std::atomic<bool>& abandoned) {
    // After an error the connection is closed, so that the next lookup starts afresh.
    auto connection = take_connection();
    connection->set_patience(Clock::now() + wait_, &abandoned);
    connection->prepare(query_);
    auto value = connection->first_value(key);
    connection->set_patience({}, nullptr);
    give_back(std::move(connection));
    return value;
}

std::unique_ptr<Database::Connection> Database::take_connection() {
    std::unique_ptr<Connection> connection;
    if (const std::lock_guard lock{mutex_}; !idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    if (connection && !connection->is_stale()) return connection;
    return std::make_unique<Connection>(path_);
}

void Database::give_back(std::unique_ptr<Connection> connection) {
    const std::lock_guard lock{mutex_};
    if (idle_.size() < most_idle_connections) idle_.push_back(std::move(connection));
}

}  // namespace sqlite_lookup
