#pragma once

namespace gatehouse {

// The base of objects that others point at, which therefore can be neither copied nor moved.
class Pinned {
public:
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

protected:
    ~Pinned() = default;
};

}  // namespace gatehouse
