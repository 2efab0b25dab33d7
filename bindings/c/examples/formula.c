#include <numfuse.h>
#include <stdio.h>
#include <stdlib.h>

static void check(numfuse_status status) {
  if (status != NUMFUSE_OK) {
    fprintf(stderr, "%s\n", numfuse_error_message());
    exit(1);
  }
}

int main(void) {
  float elements[2][3] = {{1, 2, 3}, {4, 5, 6}};
  int64_t shape[] = {2, 3};
  DLTensor x = {.data = elements, .device = {kDLCPU, 0}, .ndim = 2,
                .dtype = {kDLFloat, 32, 1}, .shape = shape};

  numfuse_expression *expression;
  check(numfuse_compile("k * (x - mean(x, axis=0))", NULL, &expression));
  numfuse_value inputs[] = {numfuse_float(2.0), numfuse_tensor(&x)};  // In order of first use.

  DLManagedTensor *result;
  check(numfuse_evaluate(expression, inputs, 2, &result, 1));
  printf("new: %g\n", ((float *)result->dl_tensor.data)[0]);
  numfuse_tensor_free(result);

  check(numfuse_evaluate_into(expression, inputs, 2, &x, 1));
  printf("in place: %g\n", elements[1][2]);
  numfuse_expression_free(expression);
}
