#include "kernels/synthetic/row_buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace batchsvm {

void* Arena::reserve_bytes(std::size_t bytes) {
  if (memory_ && bytes <= capacity_) return memory_.get();
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  const bool huge = bytes >= 4 * kHugePage;
  const std::size_t alignment = huge ? kHugePage : 64;
  const std::size_t capacity = (bytes / alignment + 1) * alignment;
  memory_.reset();
  memory_.reset(std::aligned_alloc(alignment, capacity));
  if (!memory_) throw std::bad_alloc();
  if (huge) madvise(memory_.get(), capacity, MADV_HUGEPAGE);
  capacity_ = capacity;
  return memory_.get();
}

}  // namespace batchsvm
