#pragma once

#include <boost/container/small_vector.hpp>
#include <string_view>

namespace gatehouse {

// Text being put together, on the stack unless it grows long.
class TextBuffer {
public:
    TextBuffer& operator<<(std::string_view text) {
        bytes_.insert(bytes_.end(), text.begin(), text.end());
        return *this;
    }
    TextBuffer& operator<<(char c) {
        bytes_.push_back(c);
        return *this;
    }

    std::string_view view() const { return {bytes_.data(), bytes_.size()}; }
    std::size_t size() const { return bytes_.size(); }
    bool empty() const { return bytes_.empty(); }
    void truncate(std::size_t size) { bytes_.resize(size); }

private:
    boost::container::small_vector<char, 512> bytes_;
};

}  // namespace gatehouse
