#include "migrate/spring/secrets.hpp"

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text/text.hpp"
#include "migrate/spring/live_text.hpp"

namespace gatehouse::migrate {
namespace {

std::string without_secret_parameters(std::string_view url) {
    if (url.find('?') == std::string_view::npos) return std::string{url};
    std::string safe{take_until(url, '?')};
    for (char separator = '?'; !url.empty(); separator = '&') {
        const std::string_view parameter = take_until(url, '&');
        std::string_view value = parameter;
        const std::string name{take_until(value, '=')};
        safe += separator;
        safe +=
            is_secret_name(name) && !value.empty() ? name + '=' + placeholder_for(value, name) : parameter;
    }
    return safe;
}

}  // namespace

std::string placeholder_for(std::string_view secret, std::string_view name) {
    static const RE2 placeholder{R"(\$\{([^}:]+)(?::-[^}]*)?\})"};
    std::string own_name = variable_name(name);
    RE2::FullMatch({secret.data(), secret.size()}, placeholder, &own_name);
    return "${" + own_name + "}";
}

std::string without_url_secrets(std::string_view url, std::string_view name) {
    // A user name may be a placeholder with a colon of its own.
    static const RE2 with_password{R"((?s)(.*?://(?:\$\{[^}]*\}|[^:/$]|\$\$)*:)(.+)(@[^@]*))"};
    std::string start;
    std::string password;
    std::string end;
    if (!RE2::FullMatch({url.data(), url.size()}, with_password, &start, &password, &end))
        return without_secret_parameters(url);
    return start + placeholder_for(password, name) + without_secret_parameters(end);
}

std::string without_secret_value(std::string_view name, std::string_view value) {
    static const RE2 with_scheme{R"((?is)((?:Basic|Bearer) +)(.+))"};
    static const RE2 capture{R"(\{\w+\})"};
    std::string scheme;
    std::string secret{value};
    const bool has_scheme = RE2::FullMatch({value.data(), value.size()}, with_scheme, &scheme, &secret);
    // Access-Control-Allow-Credentials has a secret's name.
    const bool is_switch = secret == "true" || secret == "false";
    if (secret.empty() || is_switch || RE2::FullMatch(secret, capture)) return std::string{value};
    if (has_scheme || is_secret_name(name) || secret.starts_with("{cipher}") || secret.starts_with("ENC("))
        return scheme + placeholder_for(secret, name);
    return value.find("://") == std::string_view::npos
               ? secret
               : without_url_secrets(value, std::string{name} + "_password");
}

}  // namespace gatehouse::migrate
