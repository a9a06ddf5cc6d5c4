#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sqlite_lookup {

class DatabaseError : public std::runtime_error {
public:
    enum class Fault { file, query, locked };

    DatabaseError(Fault fault, const std::string& message) : std::runtime_error{message}, fault_{fault} {}
    Fault fault() const { return fault_; }

private:
    Fault fault_;
};

// One query on one file, over read-only connections that are kept. For any thread; every call may block.
class Database {
public:
    Database(std::string path, std::string query, std::chrono::milliseconds wait);
    ~Database();

    // Throws what a lookup would about the file or the query, without waiting for a lock.
    void verify() const;

    // The first column of the first row, unless that is NULL. Gives up soon after `abandoned` is set.
    std::optional<std::string> look_up(const std::string& key, const std::atomic<bool>& abandoned);

private:
    class Connection;

    std::unique_ptr<Connection> take_connection();
    void give_back(std::unique_ptr<Connection> connection);

    const std::string path_;
    const std::string query_;
    const std::chrono::milliseconds wait_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace sqlite_lookup
