#pragma once

#include <boost/intrusive/list.hpp>

namespace gatehouse {

// Membership of one list at a time, without allocation. An object leaves its list when it is destroyed.
// A class that is in several lists derives from one ListLink for each, told apart by `Tag`.
template <typename Tag = void>
using ListLink = boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                                  boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

// Does not own its members.
template <typename T, typename Tag = void>
using LinkedList = boost::intrusive::list<T, boost::intrusive::base_hook<ListLink<Tag>>,
                                          boost::intrusive::constant_time_size<false>>;

// Unlinks and returns the first member of a list that is not empty.
template <typename List>
auto& take_first(List& list) {
    auto& first = list.front();
    list.pop_front();
    return first;
}

}  // namespace gatehouse
