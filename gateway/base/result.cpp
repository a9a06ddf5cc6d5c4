#include "base/result.hpp"

#include <cerrno>
#include <system_error>

namespace gatehouse {

Error system_error(const std::string& what) {
    const int code = errno;
    return {what + ": " + std::generic_category().message(code)};
}

}  // namespace gatehouse
