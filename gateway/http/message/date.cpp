#include "http/message/date.hpp"

#include <array>
#include <ctime>
#include <utility>

namespace gatehouse::http {

std::string_view format_date(Date date) {
    thread_local Date last = Date::min();
    thread_local std::array<char, 40> text{};
    thread_local std::size_t size = 0;
    if (std::exchange(last, date) != date) {
        const std::time_t seconds = date.time_since_epoch().count();
        std::tm parts{};
        ::gmtime_r(&seconds, &parts);
        size = std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", &parts);
    }
    return {text.data(), size};
}

std::optional<Date> parse_date(std::string_view text) {
    std::array<char, 40> terminated{};
    if (text.empty() || text.size() >= terminated.size()) return std::nullopt;
    text.copy(terminated.data(), text.size());
    for (const char* const form : {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT", "%a %b %d %T %Y"}) {
        std::tm parts{};
        if (::strptime(terminated.data(), form, &parts) != terminated.data() + text.size()) continue;
        using namespace std::chrono;
        const year_month_day its_day = year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
        return sys_days{its_day} + hours{parts.tm_hour} + minutes{parts.tm_min} + seconds{parts.tm_sec};
    }
    return std::nullopt;
}

}  // namespace gatehouse::http
