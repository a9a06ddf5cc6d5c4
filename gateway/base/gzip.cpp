#include "base/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace gatehouse {

Result<std::string> gunzip(std::string_view compressed, std::size_t max_size) {
    constexpr int gzip_with_any_window = 16 + MAX_WBITS;
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(compressed.data()),
                    .avail_in = static_cast<uInt>(compressed.size())};
    int status = inflateInit2(&stream, gzip_with_any_window);

    std::string plain;
    std::array<char, 65536> piece{};
    while (status == Z_OK && plain.size() <= max_size) {
        stream.next_out = reinterpret_cast<Bytef*>(piece.data());
        stream.avail_out = piece.size();
        status = inflate(&stream, Z_NO_FLUSH);
        plain.append(piece.data(), piece.size() - stream.avail_out);
    }
    inflateEnd(&stream);
    if (status != Z_OK && status != Z_STREAM_END) return Error{"its gzip is damaged or cut short"};
    return plain;
}

}  // namespace gatehouse
