#pragma once

#include <boost/container/small_vector.hpp>
#include <string_view>

#include "base/text/bytes.hpp"

namespace gatehouse {

// Text being put together, on the stack unless it grows long.
class TextBuffer {
public:
    TextBuffer& operator<<(std::string_view text) {
        if (text.size() > room_.size() - size_) grow_by(text.size());
        bytes::copy(text, room_.data() + size_);
        size_ += text.size();
        return *this;
    }
    TextBuffer& operator<<(char c) {
        if (size_ == room_.size()) grow_by(1);
        room_.data()[size_++] = c;
        return *this;
    }

    std::string_view view() const { return {room_.data(), size_}; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    void truncate(std::size_t size) { size_ = std::min(size, size_); }

private:
    [[gnu::noinline]] void grow_by(std::size_t more) {
        room_.resize(2 * (size_ + more), boost::container::default_init);
    }

    boost::container::small_vector<char, 512> room_{512, boost::container::default_init};
    std::size_t size_ = 0;
};

}  // namespace gatehouse
