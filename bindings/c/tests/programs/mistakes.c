// A null or malformed argument is an error code with a message.
#include "support.h"

#define IS_NULL(call, name) REFUSED(call, ARGUMENT, "`" name "` is null")

static double elements[4];
static numfuse_expression *expression;
static numfuse_options *options;
static DLManagedTensor *result;

static void nulls(void) {
  DLTensor tensor = TENSOR(elements, DTYPE(kDLFloat, 64), 4);
  numfuse_value x = numfuse_tensor(&tensor), nothing = numfuse_tensor(NULL);
  numfuse_expression *other;
  DLDataType dtype;
  int64_t count;
  const char *name;
  char *text;

  IS_NULL(numfuse_options_new(NULL), "options");
  IS_NULL(numfuse_options_set(NULL, "backend", "auto"), "options");
  IS_NULL(numfuse_options_set(options, NULL, "auto"), "name");
  IS_NULL(numfuse_options_set(options, "backend", NULL), "value");
  IS_NULL(numfuse_options_set_limit(NULL, "nodes", 1), "options");
  IS_NULL(numfuse_options_set_limit(options, NULL, 1), "name");
  IS_NULL(numfuse_options_set_threads(NULL, 1), "options");
  IS_NULL(numfuse_options_set_monitor(NULL, NULL, NULL), "options");
  IS_NULL(numfuse_define_constant(NULL, "k", numfuse_int(1)), "options");
  IS_NULL(numfuse_define_constant(options, NULL, numfuse_int(1)), "name");
  IS_NULL(numfuse_define_function(options, "f", NULL, 1, "1"), "parameters");
  IS_NULL(numfuse_define_function(options, "f", (const char *[]){NULL}, 1, "1"), "parameters[i]");
  IS_NULL(numfuse_define_function(options, "f", NULL, 0, NULL), "body");
  IS_NULL(numfuse_define_callback(options, "f", 1, NULL, NULL), "callback");
  IS_NULL(numfuse_get_features(NULL), "features");
  IS_NULL(numfuse_compile("x", NULL, NULL), "expression");
  IS_NULL(numfuse_compile(NULL, NULL, &other), "text");
  ASSERT(!other);
  IS_NULL(numfuse_input_count(NULL, &count), "expression");
  IS_NULL(numfuse_input_count(expression, NULL), "count");
  IS_NULL(numfuse_input_name(NULL, 0, &name), "expression");
  IS_NULL(numfuse_input_name(expression, 0, NULL), "name");
  IS_NULL(numfuse_result_count(NULL, &count), "expression");
  IS_NULL(numfuse_result_count(expression, NULL), "count");
  IS_NULL(numfuse_slice(NULL, 0, 0, 1, 1, &result), "tensor");
  IS_NULL(numfuse_slice(&tensor, 0, 0, 1, 1, NULL), "view");
  IS_NULL(numfuse_explain(NULL, &x, 1, "plan", &text), "expression");
  IS_NULL(numfuse_explain(expression, NULL, 1, "plan", &text), "inputs");
  IS_NULL(numfuse_explain(expression, &x, 1, NULL, &text), "stage");
  IS_NULL(numfuse_explain(expression, &x, 1, "plan", NULL), "text");

#define CHECK_LISTS(function, answer, name)                                     \
  IS_NULL(function(NULL, &x, 1, answer, 1), "expression");                      \
  IS_NULL(function(expression, NULL, 1, answer, 1), "inputs");                  \
  IS_NULL(function(expression, &nothing, 1, answer, 1), "tensor");              \
  IS_NULL(function(expression, &x, 1, NULL, 1), name);                          \
  REFUSED(function(expression, &x, 0, answer, 1), ARGUMENT, "each of (x)");     \
  REFUSED(function(expression, &x, -1, answer, 1), ARGUMENT, "got -1");         \
  REFUSED(function(expression, &x, 1, answer, 0), ARGUMENT, "is 1, not 0");     \
  REFUSED(function(expression, &x, 1, answer, -1), ARGUMENT, "not -1");         \
  REFUSED(function(expression, &x, 1, answer, 1000), ARGUMENT, "not 1000")
  CHECK_LISTS(numfuse_evaluate, &result, "results");
  CHECK_LISTS(numfuse_evaluate_into, &tensor, "outputs");
  CHECK_LISTS(numfuse_result_dtypes, &dtype, "dtypes");
  CHECK_LISTS(numfuse_result_shapes, &result, "results");

  numfuse_options_free(NULL);
  numfuse_expression_free(NULL);
  numfuse_tensor_free(NULL);
  numfuse_text_free(NULL);
}

static void malformed_tensors(void) {
  DLTensor good = TENSOR(elements, DTYPE(kDLFloat, 64), 2, 2), bad = good;
  numfuse_value input = numfuse_tensor(&bad), fine = numfuse_tensor(&good);
#define CHECK_FIELD(field, value, says)                                                    \
  bad = good;                                                                              \
  bad.field = value;                                                                       \
  REFUSED(numfuse_evaluate(expression, &input, 1, &result, 1), ARGUMENT, says);            \
  ASSERT(strstr(numfuse_error_message(), "input 'x'") && !result);                         \
  REFUSED(numfuse_evaluate_into(expression, &fine, 1, &bad, 1), ARGUMENT, "output 0");     \
  REFUSED(numfuse_slice(&bad, 0, 0, 1, 1, &result), ARGUMENT, says)
  CHECK_FIELD(data, NULL, "`data` is null");
  CHECK_FIELD(device.device_type, 2, "device type 2");
  CHECK_FIELD(ndim, -1, "`ndim` is -1");
  CHECK_FIELD(ndim, 65, "`ndim` is 65");
  CHECK_FIELD(dtype.code, 3, "code 3");
  CHECK_FIELD(dtype.bits, 8, "8 bits");
  CHECK_FIELD(dtype.lanes, 4, "4 lanes");
  CHECK_FIELD(shape, NULL, "`shape` is null");
  CHECK_FIELD(shape, (int64_t *)((char *)good.shape + 1), "misaligned");
  CHECK_FIELD(shape, LIST(2, -2), "negative");
  CHECK_FIELD(shape, LIST(INT64_MAX, 2), "too large");
  CHECK_FIELD(strides, LIST(INT64_MIN, 1), "address space");
  CHECK_FIELD(strides, LIST(1LL << 59, 1LL << 59), "address space");
  CHECK_FIELD(strides, LIST(-(1LL << 59), 1), "address space");
  CHECK_FIELD(byte_offset, UINT64_MAX, "address space");

  bad = good;
  bad.strides = LIST(0, 1);
  REFUSED(numfuse_evaluate_into(expression, &fine, 1, &bad, 1), VALUE, "overlaps itself");
  bad.strides = LIST(0, 0);
  bad.shape = LIST(1LL << 30, 1LL << 29);
  REFUSED(numfuse_evaluate(expression, &input, 1, &result, 1), MEMORY, "");
  REFUSED(numfuse_slice(&good, 2, 0, 1, 1, &result), AXIS, "axis 2");
  REFUSED(numfuse_slice(&good, 0, 0, 1, 0, &result), VALUE, "step is zero");
}

static void malformed_names_and_numbers(void) {
  const char *name;
  char *text;
  numfuse_value x = numfuse_int(1);
  REFUSED(numfuse_options_set(options, "speed", "high"), ARGUMENT, "backend, isa");
  REFUSED(numfuse_options_set(options, "backend", "gpu"), ARGUMENT, "auto, cranelift");
  REFUSED(numfuse_options_set_limit(options, "node", 1), ARGUMENT, "nodes");
  REFUSED(numfuse_options_set_limit(options, "nodes", -1), ARGUMENT, "negative");
  REFUSED(numfuse_options_set_threads(options, -1), ARGUMENT, "negative");
  REFUSED(numfuse_define_constant(options, "k", numfuse_tensor(NULL)), ARGUMENT, "weak scalar");
  REFUSED(numfuse_define_function(options, "f", NULL, -1, "1"), ARGUMENT, "-1 items");
  REFUSED(numfuse_input_name(expression, 1, &name), ARGUMENT, "no input 1");
  REFUSED(numfuse_input_name(expression, -1, &name), ARGUMENT, "no input -1");
  REFUSED(numfuse_explain(expression, &x, 1, "all", &text), ARGUMENT, "types, plan");
  REFUSED(attempt("x", NULL, (numfuse_value){0}, &result), ARGUMENT, "kind 0");
  REFUSED(attempt("x", NULL, numfuse_unknown(NUMFUSE_INT), &result), ARGUMENT, "has no value");
  REFUSED(attempt("x\xff", NULL, x, &result), ARGUMENT, "UTF-8");
  ASSERT(!numfuse_error_span(NULL, NULL));
}

static void faulty_expressions(void) {
  numfuse_value x = numfuse_int(0);
  REFUSED(attempt("x +", NULL, x, &result), SYNTAX, "");
  REFUSED(attempt("float32(x) << 1", NULL, x, &result), TYPE, "float32");
  REFUSED(attempt("int8([1, 2]) + x + int8([1, 2, 3])", NULL, x, &result), VALUE, "(3,)");
  REFUSED(attempt("uint8(x) + 256", NULL, x, &result), OVERFLOW, "256");
  REFUSED(attempt("1 / x", NULL, x, &result), ZERO_DIVISION, "zero");
  REFUSED(attempt("int8([1])[x + 1]", NULL, x, &result), INDEX, "index 1");
  REFUSED(attempt("1 + ldxep(x, 2)", NULL, x, &result), NAME, "did you mean 'ldexp'");
  int64_t start, end;
  ASSERT(numfuse_error_span(&start, &end) && start == 4 && end == 9);
}

int main(void) {
  OK(numfuse_options_new(&options));
  expression = compile("x + 1", options);
  nulls();
  malformed_tensors();
  malformed_names_and_numbers();
  faulty_expressions();
  numfuse_expression_free(expression);
  numfuse_options_free(options);
}
