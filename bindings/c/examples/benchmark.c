// Times large expressions into a given output: benchmark [ELEMENTS] [SAMPLES]
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <numfuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double multiply_add(double a, double b, double c) { return a * b + c; }
static double math(double a, double b, double c) { return sin(a) * exp(b) + log(c); }

static const struct {
  const char *text;
  double (*reference)(double, double, double);
} WORKLOADS[] = {{"a*b + c", multiply_add}, {"sin(a) * exp(b) + log(c)", math}};

static void require(bool holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "benchmark: %s\n", otherwise);
    exit(1);
  }
}

static void check(numfuse_status status) { require(status == NUMFUSE_OK, numfuse_error_message()); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *left, const void *right) {
  double x = *(const double *)left, y = *(const double *)right;
  return (x > y) - (x < y);
}

int main(int count, char **arguments) {
  int64_t length = count > 1 ? atoll(arguments[1]) : 10000000;
  int samples = count > 2 ? atoi(arguments[2]) : 31;
  require(length > 0 && samples > 0, "the arguments are [ELEMENTS] [SAMPLES], both positive");

  double *arrays[4], *times = calloc(samples, sizeof(double));
  DLTensor tensors[4];
  for (int array = 0; array < 4; array++) {
    arrays[array] = calloc(length, sizeof(double));
    require(arrays[array] && times, "out of memory");
    for (int64_t at = 0; at < length; at++) arrays[array][at] = 0.1 + 0.9 * rand() / RAND_MAX;
    tensors[array] = (DLTensor){.data = arrays[array], .device = {kDLCPU, 0}, .ndim = 1,
                                .dtype = {kDLFloat, 64, 1}, .shape = &length};
  }
  numfuse_value inputs[3];
  for (int input = 0; input < 3; input++) inputs[input] = numfuse_tensor(&tensors[input]);

  const numfuse_features *features;
  check(numfuse_get_features(&features));
  printf("%lld float64 elements, %lld threads, %s\n", (long long)length,
         (long long)features->threads, features->fastest_loop);

  for (size_t workload = 0; workload < sizeof WORKLOADS / sizeof *WORKLOADS; workload++) {
    numfuse_expression *expression;
    check(numfuse_compile(WORKLOADS[workload].text, NULL, &expression));
    check(numfuse_evaluate_into(expression, inputs, 3, &tensors[3], 1));  // Makes the machine code.
    for (int sample = 0; sample < samples; sample++) {
      double start = now();
      check(numfuse_evaluate_into(expression, inputs, 3, &tensors[3], 1));
      times[sample] = now() - start;
    }
    for (int64_t at = 0; at < length; at++) {
      double expected = WORKLOADS[workload].reference(arrays[0][at], arrays[1][at], arrays[2][at]);
      require(fabs(arrays[3][at] - expected) < 1e-14, "a result is wrong");
    }
    qsort(times, samples, sizeof(double), ascending);
    printf("%-26s median %.3f us\n", WORKLOADS[workload].text, 1e6 * times[samples / 2]);
    numfuse_expression_free(expression);
  }
  for (int array = 0; array < 4; array++) free(arrays[array]);
  free(times);
}
