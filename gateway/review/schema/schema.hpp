#pragma once

// JSON Schemas (draft 7) of the two kinds of file. Nothing lists the keys: they are learnt by giving the
// daemon's own readers each kind of value for each key that they ask for.

#include <boost/json/object.hpp>

namespace gatehouse::review {

boost::json::object schema_of_main_file();
boost::json::object schema_of_app();

}  // namespace gatehouse::review
