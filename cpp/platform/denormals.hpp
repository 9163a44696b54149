// A dead unit's weights and Adam's moments decay towards zero for ever. On x86, arithmetic on the
// denormal numbers that they pass through can be a hundred times slower.
#pragma once

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace hebbpca::network {

// While this lives, its thread rounds denormal results to zero.
class [[maybe_unused]] FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _MM_SET_FLUSH_ZERO_MODE(before_); }

 private:
  unsigned before_ = _MM_GET_FLUSH_ZERO_MODE();
#endif
};

}  // namespace hebbpca::network
