// Each function, used as it is meant to be.
#include <pthread.h>

#include "support.h"

static void queries_need_no_data(void) {
  numfuse_expression *expression = compile("t = x * k; sum(t, axis=0), t[:2] > y", NULL);
  int64_t count;
  const char *name;
  OK(numfuse_input_count(expression, &count));
  ASSERT(count == 3);
  OK(numfuse_input_name(expression, 1, &name));
  ASSERT(!strcmp(name, "k"));
  OK(numfuse_result_count(expression, &count));
  ASSERT(count == 2);

  DLTensor x = {.dtype = DTYPE(kDLFloat, 16)}, y = {.dtype = DTYPE(kDLInt, 8)};
  numfuse_value inputs[] = {numfuse_tensor(&x), numfuse_unknown(NUMFUSE_FLOAT), numfuse_tensor(&y)};
  DLDataType dtypes[2];
  OK(numfuse_result_dtypes(expression, inputs, 3, dtypes, 2));
  ASSERT(same_dtype(dtypes[0], x.dtype) && same_dtype(dtypes[1], DTYPE(kDLBool, 8)));

  x = TENSOR(NULL, x.dtype, 1000, 1LL << 40);
  DLManagedTensor *results[2];
  OK(numfuse_result_shapes(expression, inputs, 3, results, 2));
  DLTensor total = results[0]->dl_tensor, mask = results[1]->dl_tensor;
  ASSERT(!total.data && total.ndim == 1 && total.shape[0] == 1LL << 40);
  ASSERT(mask.ndim == 2 && mask.shape[0] == 2 && same_dtype(mask.dtype, dtypes[1]));
  numfuse_tensor_free(results[0]);
  results[1]->deleter(results[1]);

  y = TENSOR(NULL, y.dtype, 7);
  REFUSED(numfuse_result_shapes(expression, inputs, 3, results, 2), VALUE, "(7,)");
  ASSERT(!results[0] && !results[1]);
  numfuse_expression_free(expression);
}

static void each_dtype_has_its_code(void) {
  const struct {
    const char *cast;
    DLDataType dtype;
  } all[] = {
      {"bool(x)", {kDLBool, 8, 1}},       {"bfloat16(x)", {kDLBfloat, 16, 1}},
      {"int8(x)", {kDLInt, 8, 1}},        {"uint8(x)", {kDLUInt, 8, 1}},
      {"int16(x)", {kDLInt, 16, 1}},      {"uint16(x)", {kDLUInt, 16, 1}},
      {"int32(x)", {kDLInt, 32, 1}},      {"uint32(x)", {kDLUInt, 32, 1}},
      {"int64(x)", {kDLInt, 64, 1}},      {"uint64(x)", {kDLUInt, 64, 1}},
      {"float16(x)", {kDLFloat, 16, 1}},  {"float32(x)", {kDLFloat, 32, 1}},
      {"float64(x)", {kDLFloat, 64, 1}},  {"complex64(x)", {kDLComplex, 64, 1}},
      {"complex128(x)", {kDLComplex, 128, 1}},
  };
  for (size_t index = 0; index < sizeof all / sizeof *all; index++) {
    DLManagedTensor *result;
    OK(attempt(all[index].cast, NULL, numfuse_int(1), &result));
    ASSERT(same_dtype(result->dl_tensor.dtype, all[index].dtype));
    ASSERT(integer_result("int64(x == 1)", numfuse_tensor(&result->dl_tensor)) == 1);
    numfuse_tensor_free(result);
  }
}

static void scalars_are_weak(void) {
  ASSERT(integer_result("int64(uint8(250) + k)", numfuse_int(10)) == 4);
  ASSERT(integer_result("int64(int8(127) + k)", numfuse_bool(true)) == -128);
  ASSERT(integer_result("int64(float16(2048) + k)", numfuse_float(1)) == 2048);
  ASSERT(integer_result("int64(k >> 60)", numfuse_uint(UINT64_MAX)) == 15);
  ASSERT(integer_result("int64(imag(k * k))", numfuse_complex(3, 4)) == 24);
  int64_t ten = 10;
  DLTensor strong = {.data = &ten, .device = {kDLCPU, 0}, .dtype = DTYPE(kDLInt, 64)};
  ASSERT(integer_result("uint8(250) + k", numfuse_tensor(&strong)) == 260);
}

static void strides_and_offsets_are_honoured(void) {
  int32_t elements[] = {99, 1, 2, 3, 4, 5, 6};
  DLTensor x = TENSOR(elements, DTYPE(kDLInt, 32), 3, 2);
  x.strides = LIST(1, 3);
  x.byte_offset = sizeof(int32_t);
  DLManagedTensor *result;
  OK(attempt("x * 10", NULL, numfuse_tensor(&x), &result));
  int64_t *strides = result->dl_tensor.strides;
  ASSERT(ELEMENTS(int32_t, result)[2 * strides[0]] == 30 && ELEMENTS(int32_t, result)[strides[1]] == 40);
  numfuse_tensor_free(result);

  DLTensor empty = TENSOR(NULL, x.dtype, 0, 5);
  OK(attempt("x + 1", NULL, numfuse_tensor(&empty), &result));
  ASSERT(!result->dl_tensor.data && result->dl_tensor.shape[1] == 5);
  numfuse_tensor_free(result);
}

static void slices_follow_python(void) {
  int64_t digits[] = {1, 2, 3, 4, 5, 6};
  DLTensor x = TENSOR(digits, DTYPE(kDLInt, 64), 1, 6);
  // The start, the stop, the step, and the digits that they select.
  const int64_t cases[][4] = {
      {1, 4, 1, 234},         {INT64_MIN, INT64_MAX, 2, 135}, {INT64_MAX, INT64_MIN, -1, 654321},
      {-2, 100, 1, 56},       {4, 2, 1, 0},                   {2, 6, INT64_MAX, 3},
      {-1, 0, INT64_MIN, 6},
  };
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
    DLManagedTensor *view;
    OK(numfuse_slice(&x, -1, cases[index][0], cases[index][1], cases[index][2], &view));
    int64_t selected = 0;
    for (int64_t at = 0; at < view->dl_tensor.shape[1]; at++) {
      int64_t *digit = ELEMENTS(int64_t, view) + at * view->dl_tensor.strides[1];
      ASSERT(digit == &digits[*digit - 1]);
      selected = 10 * selected + *digit;
    }
    ASSERT(selected == cases[index][3]);
    numfuse_tensor_free(view);
  }
}

static void outputs_may_overlap_and_convert(void) {
  int32_t elements[] = {1, 2, 3};
  double halves[3];
  DLTensor outputs[] = {TENSOR(elements, DTYPE(kDLInt, 32), 3), TENSOR(halves, DTYPE(kDLFloat, 64), 3)};
  numfuse_value x = numfuse_tensor(&outputs[0]);
  numfuse_expression *expression = compile("x[::-1], x // 2", NULL);
  OK(numfuse_evaluate_into(expression, &x, 1, outputs, 2));
  ASSERT(elements[0] == 3 && elements[2] == 1 && halves[0] == 0 && halves[2] == 1);
  numfuse_expression_free(expression);

  expression = compile("x / 2", NULL);
  REFUSED(numfuse_evaluate_into(expression, &x, 1, outputs, 1), TYPE, "int32");
  ASSERT(elements[0] == 3);
  numfuse_expression_free(expression);

  numfuse_options *options;
  OK(numfuse_options_new(&options));
  OK(numfuse_options_set(options, "casting", "unsafe"));
  expression = compile("x / 2", options);
  numfuse_options_free(options);
  OK(numfuse_evaluate_into(expression, &x, 1, outputs, 1));
  ASSERT(elements[0] == 1);
  numfuse_expression_free(expression);
}

static bool assembly_has(const char *option, const char *value, const char *word) {
  static float elements[1000];
  DLTensor tensor = TENSOR(elements, DTYPE(kDLFloat, 32), 1000);
  numfuse_value x = numfuse_tensor(&tensor);
  numfuse_options *options;
  OK(numfuse_options_new(&options));
  OK(numfuse_options_set(options, option, value));
  numfuse_expression *expression = compile("x * x", options);
  char *text;
  OK(numfuse_explain(expression, &x, 1, "asm", &text));
  bool found = strstr(text, word);
  numfuse_text_free(text);
  numfuse_expression_free(expression);
  numfuse_options_free(options);
  return found;
}

static void the_backend_is_the_one_chosen(void) {
  const numfuse_features *features, *again;
  OK(numfuse_get_features(&features));
  OK(numfuse_get_features(&again));
  ASSERT(features == again && features->threads >= 1 && features->vector_bits >= 128);
  ASSERT(!features->interpreter_only && !strcmp(numfuse_version(), EXPECTED_VERSION));

  ASSERT(assembly_has("backend", "auto", "mul"));
  ASSERT(assembly_has("backend", "interpreter", "the interpreter runs"));
  ASSERT(!assembly_has("backend", "cranelift", "ymm"));
  ASSERT(assembly_has("isa", "avx2", "ymm") == (features->vector_bits >= 256));
}

static void each_limit_can_be_lowered(void) {
  const char *const limits[][2] = {
      {"source_bytes", "bytes of source"}, {"nesting", "nesting"},
      {"nodes", "nodes"},                  {"inputs", "inputs"},
      {"dimensions", "dimensions"},        {"integer_bits", "bits"},
      {"allocated_bytes", "allocate"},     {"visited_elements", "visit"},
  };
  DLTensor x = TENSOR(LIST(1, 2), DTYPE(kDLInt, 64), 2);
  for (size_t index = 0; index < sizeof limits / sizeof *limits; index++) {
    numfuse_options *options;
    DLManagedTensor *result;
    OK(numfuse_options_new(&options));
    OK(numfuse_options_set_limit(options, limits[index][0], 0));
    REFUSED(attempt("(x + 2**9)", options, numfuse_tensor(&x), &result), LIMIT, limits[index][1]);
    numfuse_options_free(options);
  }
}

static bool three_times(void *calls, double done) {
  ASSERT(0 <= done && done < 1);
  return ++*(int *)calls < 3;
}

static void a_monitor_stops_a_call(void) {
  int calls = 0;
  DLTensor endless = TENSOR(LIST(1), DTYPE(kDLInt, 64), 1LL << 40);
  endless.strides = LIST(0);
  numfuse_options *options;
  DLManagedTensor *result;
  OK(numfuse_options_new(&options));
  OK(numfuse_options_set_threads(options, 1));
  OK(numfuse_options_set_monitor(options, three_times, &calls));
  REFUSED(attempt("sum(sin(x))", options, numfuse_tensor(&endless), &result), INTERRUPTED, "");
  ASSERT(calls == 3 && !result);
  numfuse_options_free(options);
}

static double weighted(void *weight, const double *operands) {
  return operands[0] + *(double *)weight * operands[1];
}

static void a_host_defines_names(void) {
  double weight = 1000;
  numfuse_options *options;
  DLManagedTensor *result;
  OK(numfuse_options_new(&options));
  OK(numfuse_define_constant(options, "dozen", numfuse_int(12)));
  OK(numfuse_define_function(options, "eggs", (const char *[]){"boxes"}, 1, "boxes * dozen"));
  OK(numfuse_define_callback(options, "weighted", 2, weighted, &weight));
  DLTensor x = TENSOR(LIST(1, 2), DTYPE(kDLInt, 64), 2);
  OK(attempt("weighted(eggs(x), x)", options, numfuse_tensor(&x), &result));
  ASSERT(ELEMENTS(double, result)[0] == 1012 && ELEMENTS(double, result)[1] == 2024);
  numfuse_tensor_free(result);
  numfuse_options_free(options);
}

static void *square_many(void *expression) {
  ASSERT(!*numfuse_error_message());
  for (int64_t number = 0, square; number < 100; number++) {
    numfuse_value input = numfuse_int(number);
    DLTensor output = TENSOR(&square, DTYPE(kDLInt, 64), 1);
    OK(numfuse_evaluate_into(expression, &input, 1, &output, 1));
    ASSERT(square == number * number);
  }
  return NULL;
}

static void threads_share_an_expression_but_not_errors(void) {
  numfuse_expression *expression = compile("square(n)", NULL);
  REFUSED(numfuse_options_new(NULL), ARGUMENT, "null");
  pthread_t threads[3];
  for (int at = 0; at < 3; at++) ASSERT(!pthread_create(&threads[at], NULL, square_many, expression));
  for (int at = 0; at < 3; at++) ASSERT(!pthread_join(threads[at], NULL));
  numfuse_expression_free(expression);
}

int main(void) {
  queries_need_no_data();
  each_dtype_has_its_code();
  scalars_are_weak();
  strides_and_offsets_are_honoured();
  slices_follow_python();
  outputs_may_overlap_and_convert();
  the_backend_is_the_one_chosen();
  each_limit_can_be_lowered();
  a_monitor_stops_a_call();
  a_host_defines_names();
  threads_share_an_expression_but_not_errors();
}
