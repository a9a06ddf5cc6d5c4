#pragma once

#include <nghttp2/nghttp2.h>

#include "http/message/headers.hpp"

namespace gatehouse::http::http2 {

// Fields as nghttp2_submit_* takes them. It copies their text then, and puts the names in lower case, except
// for those that are constants here.
class FieldList {
public:
    // In the arena of `fields`, with room for them and for `more`.
    FieldList(Headers& fields, std::size_t more)
        : room_{fields.arena().array<nghttp2_nv>(fields.size() + more)} {}

    const nghttp2_nv* data() const { return room_.data(); }
    std::size_t size() const { return size_; }

    // `name` is a literal in lower case.
    [[gnu::always_inline]] void add_known(std::string_view name, std::string_view value,
                                          bool is_one_off = false) {
        add(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | indexing(is_one_off));
    }
    [[gnu::always_inline]] void add(const Field& field) {
        if (field.token != Token::other)
            return add_known(name_of(field.token), field.value, field.is_one_off);
        add(field.name, field.value, indexing(field.is_one_off));
    }
    void add_all(const Headers& fields) {
        for (const Field& field : fields) add(field);
    }

private:
    static unsigned indexing(bool is_one_off) {
        return is_one_off ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE;
    }
    static std::uint8_t* bytes_of(std::string_view text) {
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    }
    [[gnu::always_inline]] void add(std::string_view name, std::string_view value, unsigned flags) {
        room_[size_++] = {bytes_of(name), bytes_of(value), name.size(), value.size(),
                          static_cast<std::uint8_t>(flags)};
    }

    std::span<nghttp2_nv> room_;
    std::size_t size_ = 0;
};

}  // namespace gatehouse::http::http2
