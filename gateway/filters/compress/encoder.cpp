#include "filters/compress/encoder.hpp"

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#include <vector>

namespace gatehouse::filters {
namespace {

// The levels favour speed, since a worker serves nobody else meanwhile. The window keeps an encoder small.
constexpr int window_bits = 17;

thread_local std::array<unsigned char, 16384> encoded;
thread_local std::vector<std::unique_ptr<Encoder>> idle_encoders;
thread_local std::size_t leased_encoders = 0;

void append_encoded(std::string& out, std::size_t size) {
    out.append(reinterpret_cast<const char*>(encoded.data()), size);
}

class Zstd final : public Encoder {
public:
    Zstd() {
        if (context_) ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, window_bits);
    }

    bool encode(std::string_view chunk, bool is_last, std::string& out) override {
        ZSTD_inBuffer input{chunk.data(), chunk.size(), 0};
        while (context_) {
            ZSTD_outBuffer output{encoded.data(), encoded.size(), 0};
            const std::size_t left =
                ZSTD_compressStream2(context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_flush);
            if (ZSTD_isError(left) != 0) break;
            append_encoded(out, output.pos);
            if (left == 0) return true;
        }
        return false;
    }

private:
    bool reset() override {
        return context_ && ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only) == 0;
    }

    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

class Brotli final : public Encoder {
public:
    Brotli() {
        if (!state_) return;
        BrotliEncoderSetParameter(state_.get(), BROTLI_PARAM_QUALITY, 4);
        BrotliEncoderSetParameter(state_.get(), BROTLI_PARAM_LGWIN, window_bits);
    }

    bool encode(std::string_view chunk, bool is_last, std::string& out) override {
        const auto* input = reinterpret_cast<const std::uint8_t*>(chunk.data());
        std::size_t unread = chunk.size();
        while (state_) {
            std::uint8_t* output = encoded.data();
            std::size_t room = encoded.size();
            if (BrotliEncoderCompressStream(state_.get(),
                                            is_last ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_FLUSH,
                                            &unread, &input, &room, &output, nullptr) == 0)
                break;
            append_encoded(out, encoded.size() - room);
            if (unread == 0 && room > 0) return true;
        }
        return false;
    }

private:
    bool reset() override { return false; }

    std::unique_ptr<BrotliEncoderState, decltype(&BrotliEncoderDestroyInstance)> state_{
        BrotliEncoderCreateInstance(nullptr, nullptr, nullptr), BrotliEncoderDestroyInstance};
};

class Gzip final : public Encoder {
public:
    Gzip() {
        constexpr int with_gzip_header = 16;
        deflateInit2(&stream_, 4, Z_DEFLATED, MAX_WBITS + with_gzip_header, 8, Z_DEFAULT_STRATEGY);
    }
    ~Gzip() override { deflateEnd(&stream_); }

    bool encode(std::string_view chunk, bool is_last, std::string& out) override {
        stream_.next_in = reinterpret_cast<const Bytef*>(chunk.data());
        stream_.avail_in = static_cast<uInt>(chunk.size());
        do {
            stream_.next_out = encoded.data();
            stream_.avail_out = encoded.size();
            if (deflate(&stream_, is_last ? Z_FINISH : Z_SYNC_FLUSH) == Z_STREAM_ERROR) return false;
            append_encoded(out, encoded.size() - stream_.avail_out);
        } while (stream_.avail_out == 0);
        return true;
    }

private:
    bool reset() override { return deflateReset(&stream_) == Z_OK; }

    z_stream stream_{};
};

template <typename Kind>
std::unique_ptr<Encoder> make_encoder() {
    return std::make_unique<Kind>();
}

}  // namespace

std::span<const Encoder::Coding> Encoder::codings() {
    static constexpr std::array all{Coding{"zstd", make_encoder<Zstd>}, Coding{"br", make_encoder<Brotli>},
                                    Coding{"gzip", make_encoder<Gzip>}};
    return all;
}

Encoder::Lease Encoder::lease(const Coding& coding) {
    constexpr std::size_t max_leased = 128;
    if (leased_encoders == max_leased) return nullptr;
    ++leased_encoders;
    const auto idle =
        std::ranges::find_if(idle_encoders, [&](const auto& each) { return each->coding_ == &coding; });
    Lease encoder{(idle == idle_encoders.end() ? coding.make() : std::move(*idle)).release()};
    if (idle != idle_encoders.end()) idle_encoders.erase(idle);
    encoder->coding_ = &coding;
    return encoder;
}

void Encoder::GiveBack::operator()(Encoder* encoder) const {
    constexpr std::size_t max_idle = 8;
    std::unique_ptr<Encoder> owned{encoder};
    --leased_encoders;
    if (!owned->reset()) return;
    if (idle_encoders.size() == max_idle) idle_encoders.erase(idle_encoders.begin());
    idle_encoders.push_back(std::move(owned));
}

}  // namespace gatehouse::filters
