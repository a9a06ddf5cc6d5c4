#include "config/value.hpp"

#include <algorithm>

namespace gatehouse::config {

const Value* Value::find(std::string_view child_key) const {
    const auto child = std::ranges::find(children, child_key, &Value::key);
    return child == children.end() ? nullptr : &*child;
}

Value merged(const Value& defaults, const Value& own, const std::vector<std::string>& appending_keys) {
    Value result = own;
    if (defaults.kind != Value::Kind::table || own.kind != Value::Kind::table) return result;

    for (const Value& inherited : defaults.children) {
        const auto child = std::ranges::find(result.children, inherited.key, &Value::key);
        if (child == result.children.end()) {
            result.children.push_back(inherited);
        } else if (std::ranges::count(appending_keys, own.key + "." + inherited.key) > 0 &&
                   child->kind == Value::Kind::list && inherited.kind == Value::Kind::list) {
            child->children.insert(child->children.begin(), inherited.children.begin(),
                                   inherited.children.end());
        } else {
            *child = merged(inherited, *child, appending_keys);
        }
    }
    return result;
}

}  // namespace gatehouse::config
