#include "linalg/matrix.hpp"

#include <sys/mman.h>

#include <new>

namespace hebbpca {

void* allocate(Index rows, Index cols, std::size_t element_size) {
  constexpr Index cache_line = 64, huge_page = Index{1} << 21;
  if (static_cast<double>(rows) * cols * element_size > 0x1p46) throw std::bad_alloc();
  const Index bytes = std::max<Index>(rows * cols * element_size, 1);
  const Index alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  void* memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
  if (memory == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Faulting a large workspace in by 4 KiB pages can cost more than the arithmetic on it.
  if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace hebbpca
