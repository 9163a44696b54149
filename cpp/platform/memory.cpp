#include "platform/memory.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <new>

namespace hebbpca {

void* allocate(Memory& memory, Index rows, Index cols, std::size_t element_size) {
  constexpr Index huge_page = Index{1} << 21;
  if (static_cast<double>(rows) * cols * element_size > 0x1p46) throw std::bad_alloc();
  const Index bytes = std::max<Index>(rows * cols * element_size, 1);
  const Index alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  // glibc's aligned_alloc cannot reuse a block that it gave out, so the heap would grow by batch.
  std::size_t room = round_up(bytes, cache_line) + alignment;
  void* first = std::malloc(room);
  if (first == nullptr) throw std::bad_alloc();
  memory.reset(first);
  std::align(alignment, bytes, first, room);
#ifdef MADV_HUGEPAGE
  // Faulting a large workspace in by 4 KiB pages can cost more than the arithmetic on it.
  if (alignment == huge_page) madvise(first, bytes, MADV_HUGEPAGE);
#endif
  return first;
}

bool can_map(std::size_t bytes) {
#ifdef _WIN32
  void* memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return memory != nullptr && VirtualFree(memory, 0, MEM_RELEASE) != 0;
#else
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
#endif
}

double l2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const double bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (bytes > 0) return bytes;
#endif
  return 1 << 20;  // only glibc tells, and only on x86; most cores have from ½ to 2 MiB
}

}  // namespace hebbpca
