#include "http/message/websocket.hpp"

#include "base/digest.hpp"
#include "base/random.hpp"
#include "base/text/base64.hpp"
#include "base/text/text.hpp"

namespace gatehouse::http::websocket {

// Sixteen bytes in base64.
bool is_key(std::string_view text) {
    constexpr CharSet base64_digits = alphanumerics + "+/";
    return text.size() == 24 && text.ends_with("==") && base64_digits.run_length(text) == 22;
}

std::string new_key() {
    const std::array numbers{random_number(), random_number()};
    return base64({reinterpret_cast<const char*>(numbers.data()), sizeof numbers});
}

std::string accept_for(std::string_view key) {
    return base64(sha1(std::string{key} + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
}

}  // namespace gatehouse::http::websocket
