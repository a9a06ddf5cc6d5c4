#pragma once

#include <memory>
#include <span>

#include "config/units.hpp"
#include "filters/stats.hpp"

namespace gatehouse::filters {

// Compresses one body. All that it is given can be decoded from what it has put out.
class Encoder : Pinned {
public:
    struct Coding {
        Outcome word;  // As in Content-Encoding.
        std::unique_ptr<Encoder> (*make)();
    };
    struct GiveBack {
        void operator()(Encoder* encoder) const;
    };
    using Lease = std::unique_ptr<Encoder, GiveBack>;

    static std::span<const Coding> codings();
    // Null if this thread has too many in use. It goes back on the same thread.
    static Lease lease(const Coding& coding);

    virtual ~Encoder() = default;
    // Appends to `out`. False if it has failed.
    [[nodiscard]] virtual bool encode(std::string_view chunk, bool is_last, std::string& out) = 0;

private:
    // For another body. False if it cannot.
    virtual bool reset() = 0;

    const Coding* coding_ = nullptr;
};

}  // namespace gatehouse::filters
