#include "base/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

namespace gatehouse {

Gunzip::Gunzip()
    : stream_{new z_stream{}, [](z_stream* stream) {
                  inflateEnd(stream);
                  delete stream;
              }} {
    constexpr int gzip_with_any_window = 16 + MAX_WBITS;
    inflateInit2(stream_.get(), gzip_with_any_window);
}

Result<std::string_view> Gunzip::unpack(std::string_view& compressed, std::span<char> room) {
    stream_->next_in = reinterpret_cast<const Bytef*>(compressed.data());
    stream_->avail_in = static_cast<uInt>(compressed.size());
    stream_->next_out = reinterpret_cast<Bytef*>(room.data());
    stream_->avail_out = static_cast<uInt>(room.size());
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return Error{damaged};
    has_ended_ = status == Z_STREAM_END;
    compressed.remove_prefix(compressed.size() - (has_ended_ ? 0 : stream_->avail_in));
    return std::string_view{room.data(), room.size() - stream_->avail_out};
}

}  // namespace gatehouse
