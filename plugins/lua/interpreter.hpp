#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <gatehouse/hooks.hpp>

#include "lua_headers.hpp"
#include "turns.hpp"

namespace lua_plugin {

// One Lua state within its limits. Hooks interleave where one parks, so each gets a Lua thread of its own.
class Interpreter {
public:
    Interpreter(size_t memory, int64_t instructions);
    Interpreter(const Interpreter&) = delete;
    Interpreter& operator=(const Interpreter&) = delete;

    // As Run::execute.
    void run(gatehouse::Call& call, lua_CFunction body, void* argument);

private:
    struct Thread {
        lua_State* state = nullptr;
        int reference = LUA_NOREF;  // Keeps it from the collector.
    };
    class Lease;

    static void* allocate(void* self, void* block, size_t old_size, size_t new_size);
    Thread take_thread();
    void give_back(Thread thread);

    size_t memory_left_;
    int64_t instructions_;
    uint64_t runs_ = 0;
    Turns turns_;
    std::vector<Thread> idle_;
    std::unique_ptr<lua_State, decltype(&lua_close)> state_;
};

}  // namespace lua_plugin
