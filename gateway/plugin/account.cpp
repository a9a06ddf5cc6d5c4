#include "plugin/account.hpp"

namespace gatehouse::plugin {

Account& Account::of(const std::string& name) {
    static auto& accounts = *new std::map<std::string, Account>;
    const auto [entry, is_new] = accounts.try_emplace(name);
    if (is_new) entry->second.name = name;
    return entry->second;
}

LogContext& LogContext::of_this_thread() {
    thread_local LogContext context;
    return context;
}

}  // namespace gatehouse::plugin
