// The puppet on fibers.

#include "puppet.hpp"

GATEHOUSE_PLUGIN(puppet::Puppet)
