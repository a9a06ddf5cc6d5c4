#pragma once

#include <memory>
#include <span>

#include "filters/body.hpp"
#include "filters/stats.hpp"

namespace gatehouse::filters {

// Compresses one body. All that it is given can be decoded from what it has put out.
class Encoder : public Body::Transformer, Pinned {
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

private:
    // For another body. False if it cannot.
    virtual bool reset() = 0;

    const Coding* coding_ = nullptr;
};

}  // namespace gatehouse::filters
