#include "plugin/plugin.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::plugin {

std::shared_ptr<upstream::ServerSet> PluginScope::find_service(std::string_view name) const {
    auto found = services.find(name);
    if (found == services.end())
        found = std::ranges::find_if(services,
                                     [&](const auto& each) { return equal_ignoring_case(each.first, name); });
    return found == services.end() ? nullptr : found->second.lock();
}

Refused check_header(std::string_view name, std::string_view value) {
    if (!http::is_token(name)) return Refusal{GH_INVALID, "that is not a header name"};
    if (http::is_structural(http::token_of(name)))
        return Refusal{GH_INVALID, "Host and the headers that frame a message cannot be changed"};
    if (!http::is_field_value(value))
        return Refusal{GH_INVALID, "a header's value has a line break or another control character"};
    return std::nullopt;
}

}  // namespace gatehouse::plugin
