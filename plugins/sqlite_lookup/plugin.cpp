// Looks a request's key up in a SQLite database, and puts what it finds in a header.

#include <algorithm>
#include <cctype>

#include <gatehouse/plugin.hpp>

#include "database.hpp"

namespace sqlite_lookup {
namespace {

using namespace std::chrono_literals;

// Tells offloaded work that its hook has ended, so that it frees the pool's thread.
class Interest {
public:
    Interest() = default;
    Interest(const Interest&) = delete;
    Interest& operator=(const Interest&) = delete;
    ~Interest() { lost_->store(true); }

    std::shared_ptr<const std::atomic<bool>> lost() const { return lost_; }

private:
    std::shared_ptr<std::atomic<bool>> lost_ = std::make_shared<std::atomic<bool>>(false);
};

bool is_header_name(std::string_view name) {
    constexpr std::string_view punctuation = "!#$%&'*+-.^_`|~";
    return !name.empty() && std::all_of(name.begin(), name.end(), [&](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               punctuation.find(static_cast<char>(letter)) != std::string_view::npos;
    });
}

std::shared_ptr<Database> open_database(gatehouse::Config& config) {
    std::string path = config.path("database");
    std::string query = config.text("query");
    auto database =
        std::make_shared<Database>(std::move(path), std::move(query), config.duration("wait", 6s));
    try {
        database->verify();
    } catch (const DatabaseError& error) {
        // A lock passes, and must not decide whether the gateway can start.
        if (error.fault() != DatabaseError::Fault::locked)
            config.refuse(error.fault() == DatabaseError::Fault::query ? "query" : "database", error.what());
    }
    return database;
}

class SqliteLookup {
public:
    explicit SqliteLookup(gatehouse::Config& config)
        : key_{config.request_key("key")},
          header_{config.text("set_header")},
          pool_{config.pool("pool")},
          database_{open_database(config)} {
        if (!is_header_name(header_))
            config.refuse("set_header", "\"" + header_ + "\" is not a header's name");
        config.declare_guard();
        config.declare_credential(key_);
        config.reserve_header(header_);
    }

    void on_request(gatehouse::Request& request) {
        std::string key{request.key(key_).value_or("")};
        // Before anything can fail: under on_failure = "continue", the request would go on with it.
        request.remove_header(header_);
        if (key.empty()) return request.refuse_as_forbidden();

        const Interest interest;
        const auto value =
            request.offload(pool_, [database = database_, key = std::move(key), lost = interest.lost()] {
                return database->look_up(key, *lost);
            });
        if (!value) return request.refuse_as_forbidden();
        request.set_header(header_, *value);
    }

private:
    std::string key_;
    std::string header_;
    std::string pool_;
    std::shared_ptr<Database> database_;
};

}  // namespace
}  // namespace sqlite_lookup

GATEHOUSE_PLUGIN(sqlite_lookup::SqliteLookup)
