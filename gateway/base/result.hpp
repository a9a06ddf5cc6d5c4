#pragma once

#include <string>
#include <utility>
#include <variant>

namespace gatehouse {

// Why control work failed, as a sentence for an operator. The request path uses Failure instead.
struct Error {
    std::string message;
};

// "<what>: <the text of errno>"
Error system_error(const std::string& what);

// A value, or the reason that there is none.
template <typename T, typename E = Error>
class [[nodiscard]] Result {
public:
    Result(T value) : content_{std::in_place_index<0>, std::move(value)} {}
    Result(E error) : content_{std::in_place_index<1>, std::move(error)} {}

    explicit operator bool() const { return content_.index() == 0; }
    T& operator*() { return std::get<0>(content_); }
    const T& operator*() const { return std::get<0>(content_); }
    T* operator->() { return &**this; }
    const T* operator->() const { return &**this; }
    const E& error() const { return std::get<1>(content_); }

private:
    std::variant<T, E> content_;
};

}  // namespace gatehouse
