// The puppet without fibers.

#include "puppet.hpp"

struct Quick : puppet::Puppet {
    static constexpr bool never_parks = true;

    using Puppet::Puppet;
};

GATEHOUSE_PLUGIN(Quick)
