#include "http/client/logins.hpp"

#include "http/client/backend_connection.hpp"
#include "http/server/peer.hpp"

namespace gatehouse::http {
namespace {

// Windows also takes Negotiate's tokens under the last two names. Servers differ in what must follow a name,
// so nothing need.
bool starts_with_login_scheme(std::string_view value) {
    constexpr std::array<std::string_view, 4> schemes{"ntlm", "negotiate", "nego2", "kerberos"};
    return std::ranges::any_of(schemes, [value = trim(value)](std::string_view scheme) {
        return starts_ignoring_case(value, scheme);
    });
}

}  // namespace

bool logs_connection_in(const RequestHead& head) {
    return head.headers.has(Token::authorization) &&
           std::ranges::any_of(head.headers, [](const Field& field) {
               return field.token == Token::authorization && starts_with_login_scheme(field.value);
           });
}

bool continues_connection_login(const ResponseHead& head) {
    if (head.status != 401) return false;
    return std::ranges::any_of(head.headers, [](const Field& field) {
        for (std::string_view rest = field.is_named("www-authenticate") ? field.value : ""; !rest.empty();) {
            const std::string_view challenge = trim(take_until(rest, ','));
            if (starts_with_login_scheme(challenge) && challenge.find(' ') != std::string_view::npos)
                return true;
        }
        return false;
    });
}

void Login::trim(std::size_t kept) {
    std::size_t idle = 0;
    for (auto next = available.begin(); next != available.end();) {
        BackendConnection& connection = *next++;
        if (!connection.is_busy() && ++idle > kept) connection.close(Failure::client_closed);
    }
}

Logins::~Logins() {
    while (!logins_.empty()) end_last();
}

std::shared_ptr<Login> Logins::find(const Origin& origin) {
    const auto found = std::ranges::find_if(logins_, [&](const auto& login) { return login->is_at(origin); });
    if (found == logins_.end()) return nullptr;
    std::rotate(logins_.begin(), found, found + 1);
    return logins_.front();
}

std::shared_ptr<Login> Logins::find_or_begin(const Origin& origin) {
    if (auto login = find(origin)) return login;
    if (logins_.size() == max_servers) end_last();
    logins_.insert(logins_.begin(), std::make_shared<Login>());
    logins_.front()->server = origin.load;
    return logins_.front();
}

void Logins::end_last() {
    logins_.back()->server = nullptr;
    logins_.back()->trim(0);
    logins_.pop_back();
}

Logins& Peer::begin_logins() const {
    if (!logins) logins = std::make_shared<Logins>();
    return *logins;
}

}  // namespace gatehouse::http
