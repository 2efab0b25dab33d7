// Slices and reduces more than 2^32 elements. Pages that are only read take up no memory.
#define _DEFAULT_SOURCE
#include <sys/mman.h>

#include "support.h"

int main(void) {
  const int64_t wrap = 1LL << 32, length = wrap + 4099;
  uint8_t *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT(bytes != MAP_FAILED);
  madvise(bytes, length, MADV_HUGEPAGE);  // Only makes the reads quicker.
  bytes[0] = 1;
  bytes[7] = 2;
  bytes[wrap / 2 + 1] = 4;
  bytes[wrap + 7] = 200;
  bytes[length - 1] = 16;
  DLTensor whole = TENSOR(bytes, DTYPE(kDLUInt, 8), length);

  DLManagedTensor *view;
  OK(numfuse_slice(&whole, 0, 1, INT64_MAX, 1, &view));
  ASSERT(view->dl_tensor.shape[0] == length - 1 && view->dl_tensor.data == bytes + 1);
  ASSERT(integer_result("sum(x)", numfuse_tensor(&view->dl_tensor)) == 222);
  ASSERT(integer_result("argmax(x)", numfuse_tensor(&view->dl_tensor)) == wrap + 6);
  ASSERT(integer_result("count_nonzero(x == 0)", numfuse_tensor(&view->dl_tensor)) == length - 5);
  numfuse_tensor_free(view);

  OK(numfuse_slice(&whole, 0, wrap, length - 1, 1, &view));
  ASSERT(integer_result("sum(x)", numfuse_tensor(&view->dl_tensor)) == 200);
  numfuse_tensor_free(view);

  OK(numfuse_slice(&whole, 0, wrap + 7, INT64_MIN, -wrap, &view));
  ASSERT(integer_result("sum(x * [1000, 1])", numfuse_tensor(&view->dl_tensor)) == 200002);
  numfuse_tensor_free(view);

  ASSERT(integer_result("sum(x[2**32 + 8:])", numfuse_tensor(&whole)) == 16);
}
