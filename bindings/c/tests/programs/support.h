// Assertions and tensors for the test programs.
#include <numfuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ASSERT(condition)                                                                      \
  ((condition) ? (void)0                                                                       \
               : (fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, \
                          numfuse_error_message()),                                            \
                  exit(1)))
#define OK(call) ASSERT((call) == NUMFUSE_OK)
#define REFUSED(call, status, says) \
  ASSERT((call) == NUMFUSE_ERROR_##status && strstr(numfuse_error_message(), says))

#define DTYPE(code, bits) ((DLDataType){code, bits, 1})
#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define TENSOR(elements, type, ...)                                                \
  ((DLTensor){.data = elements, .device = {kDLCPU, 0}, .dtype = type,               \
              .ndim = sizeof LIST(__VA_ARGS__) / sizeof(int64_t), .shape = LIST(__VA_ARGS__)})
#define ELEMENTS(type, result) ((type *)(result)->dl_tensor.data)

static inline bool same_dtype(DLDataType x, DLDataType y) { return !memcmp(&x, &y, sizeof x); }

static inline numfuse_expression *compile(const char *text, const numfuse_options *options) {
  numfuse_expression *expression;
  OK(numfuse_compile(text, options, &expression));
  return expression;
}

// Evaluates an expression of one input and one result.
static inline numfuse_status attempt(const char *text, const numfuse_options *options,
                                     numfuse_value input, DLManagedTensor **result) {
  numfuse_expression *expression;
  numfuse_status status = numfuse_compile(text, options, &expression);
  if (status == NUMFUSE_OK) status = numfuse_evaluate(expression, &input, 1, result, 1);
  numfuse_expression_free(expression);
  return status;
}

static inline int64_t integer_result(const char *text, numfuse_value input) {
  DLManagedTensor *result;
  OK(attempt(text, NULL, input, &result));
  ASSERT(result->dl_tensor.ndim == 0 && result->dl_tensor.dtype.bits == 64);
  int64_t integer = *ELEMENTS(int64_t, result);
  numfuse_tensor_free(result);
  return integer;
}
