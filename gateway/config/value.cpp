#include "config/value.hpp"

#include <algorithm>

namespace gatehouse::config {
namespace {

// A lone value counts as a list of one.
std::vector<Value> items_of(const Value& value) {
    return value.kind == Value::Kind::list ? value.children : std::vector{value};
}

}  // namespace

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
        } else if (std::ranges::count(appending_keys, own.key + "." + inherited.key) > 0) {
            std::vector<Value> items = items_of(inherited);
            std::ranges::move(items_of(*child), std::back_inserter(items));
            child->kind = Value::Kind::list;
            child->children = std::move(items);
        } else {
            *child = merged(inherited, *child, appending_keys);
        }
    }
    return result;
}

}  // namespace gatehouse::config
