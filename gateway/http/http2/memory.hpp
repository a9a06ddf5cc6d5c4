#pragma once

#include <nghttp2/nghttp2.h>

namespace gatehouse::http::http2 {

// An allocator for nghttp2, which makes a dozen small objects for each stream. They come from each thread's
// free lists.
nghttp2_mem* recycling_allocator();

}  // namespace gatehouse::http::http2
