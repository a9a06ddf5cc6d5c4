#pragma once

// Keeps secrets out of what import prints. They are known by their names and their shapes, and give way to
// placeholders. All text here is live text.

#include <string>
#include <string_view>

namespace gatehouse::migrate {

// A placeholder for `secret`: the one that it is already, or else ${name}.
std::string placeholder_for(std::string_view secret, std::string_view name);
// The password of a URL becomes ${name}, and the values of its secret parameters their names.
std::string without_url_secrets(std::string_view url, std::string_view name);
// The value of the header or parameter `name`.
std::string without_secret_value(std::string_view name, std::string_view value);

}  // namespace gatehouse::migrate
