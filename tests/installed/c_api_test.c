/* Uses the C interface as a C program does: c_api_test CASE MODEL. The models are in
 * test_c_api.py. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treadle/c_api.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define OK(call) EXPECT((call) == TREADLE_OK)
#define REFUSED(call, code, text) \
  EXPECT((call) == TREADLE_ERROR_##code && strstr(treadle_last_error(), text) != NULL)

static const char* path;

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s; the last error is '%s'\n", line, condition, treadle_last_error());
  exit(1);
}

/* With at most one option. The session outlives its model and its options. */
static treadle_session* open_session(const char* name, const char* value) {
  treadle_model* model;
  treadle_options* options;
  treadle_session* session;
  OK(treadle_model_load(path, &model));
  OK(treadle_options_create(&options));
  if (name != NULL) OK(treadle_options_set(options, name, value));
  OK(treadle_session_create(model, options, &session));
  treadle_options_free(options);
  treadle_model_free(model);
  return session;
}

static treadle_tensor* pairs(int64_t count, float* values) {
  treadle_tensor* tensor;
  OK(treadle_tensor_create(TREADLE_FLOAT32, (int64_t[]){count, 2}, 2, values, &tensor));
  return tensor;
}

static int holds(treadle_tensor* tensor, const float* values, size_t count) {
  return treadle_tensor_byte_size(tensor) == count * sizeof(float) &&
         memcmp(treadle_tensor_data(tensor), values, count * sizeof(float)) == 0;
}

static void describe(void) {
  char bytes[4096];
  FILE* file = fopen(path, "rb");
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  treadle_model* model;
  OK(treadle_model_load_bytes(bytes, size, &model));
  memset(bytes, 0, size);

  const size_t inputs = treadle_model_input_count(model);
  const size_t outputs = treadle_model_output_count(model);
  for (size_t index = 0; index < inputs + outputs; ++index) {
    const treadle_info* info = index < inputs ? treadle_model_input(model, index)
                                              : treadle_model_output(model, index - inputs);
    printf("%s %d %g %d:", treadle_info_name(info), treadle_info_dtype(info),
           treadle_info_scale(info), treadle_info_zero_point(info));
    for (int64_t axis = 0; axis < treadle_info_rank(info); ++axis) {
      printf(" %d", (int)treadle_info_shape(info)[axis]);
    }
    printf("\n");
  }
  EXPECT(treadle_model_input(model, inputs) == NULL);
  EXPECT(treadle_model_output(model, outputs) == NULL);
  treadle_model_free(model);
}

static void run(void) {
  treadle_session* session = open_session("backends", "reference");
  const int64_t shape[] = {2, 2};
  OK(treadle_session_prepare(session, (const int64_t*[]){shape, shape}, (size_t[]){2, 2}, 2));
  char* plan;
  OK(treadle_session_plan(session, &plan));
  puts(plan);
  treadle_string_free(plan);

  float a[] = {5, 7, 1, 0}, b[] = {1, 2, 3, 4};
  treadle_tensor *inputs[] = {pairs(2, a), pairs(2, b)}, *outputs[2];
  OK(treadle_session_run(session, inputs, 2, outputs, 2));
  treadle_session_free(session);
  EXPECT(holds(outputs[0], (float[]){4, 5, -2, -4}, 4));
  EXPECT(treadle_tensor_dtype(outputs[1]) == TREADLE_BOOL && treadle_tensor_rank(outputs[1]) == 2);
  EXPECT(memcmp(treadle_tensor_shape(outputs[1]), shape, sizeof shape) == 0);
  EXPECT(memcmp(treadle_tensor_data(outputs[1]), "\0\0\1\1", 4) == 0);
  for (int index = 0; index < 2; ++index) {
    treadle_tensor_free(inputs[index]);
    treadle_tensor_free(outputs[index]);
  }
}

/* Prints its plan and a form feed, and frees it. */
static void print_plan(treadle_session* session) {
  char* plan;
  OK(treadle_session_plan(session, &plan));
  printf("%s\f", plan);
  treadle_string_free(plan);
  treadle_session_free(session);
}

/* With null options, with new ones, and with the backend set. */
static void defaults(void) {
  treadle_model* model;
  treadle_session* session;
  OK(treadle_model_load(path, &model));
  OK(treadle_session_create(model, NULL, &session));
  treadle_model_free(model);
  print_plan(session);
  print_plan(open_session(NULL, NULL));
  print_plan(open_session("backends", "cpu"));
}

static void bind(void) {
  treadle_session* session = open_session(NULL, NULL);
  treadle_execution* execution;
  OK(treadle_execution_create(session, &execution));
  treadle_session_free(session);

  float b[2] = {0}, rest[2];
  treadle_tensor *a, *less, *views[] = {pairs(1, b), pairs(1, rest)};
  OK(treadle_execution_allocate(execution, "a", (int64_t[]){1, 2}, 2, &a));
  OK(treadle_execution_bind(execution, "b", views[0]));
  OK(treadle_execution_bind(execution, "rest", views[1]));
  treadle_tensor_free(views[0]);
  treadle_tensor_free(views[1]);
  memcpy(treadle_tensor_data(a), (float[]){5, 7}, sizeof b);
  b[1] = 9;
  OK(treadle_execution_run(execution));
  EXPECT(rest[0] == 5 && rest[1] == -2);
  OK(treadle_execution_output(execution, "less", &less));
  REFUSED(treadle_execution_output(execution, "les", &less), INVALID_ARGUMENT, "mean 'less'");
  treadle_execution_free(execution);
  EXPECT(memcmp(treadle_tensor_data(less), "\0\1", 2) == 0);
  treadle_tensor_free(less);
  treadle_tensor_free(a);
}

/* The model adds each input to a total that it keeps. */
static void state(void) {
  treadle_session* session = open_session(NULL, NULL);
  treadle_execution* execution;
  OK(treadle_execution_create(session, &execution));
  float step[] = {1, 2};
  treadle_tensor *input = pairs(1, step), *totals[2];
  OK(treadle_execution_bind(execution, "t0", input));
  for (int turn = 0; turn < 4; ++turn) {
    if (turn == 2) {
      OK(treadle_session_reset_state(session));
      OK(treadle_execution_reset_state(execution));
    }
    OK(treadle_session_run(session, &input, 1, &totals[0], 1));
    OK(treadle_execution_run(execution));
    OK(treadle_execution_output(execution, "t1", &totals[1]));
    for (int index = 0; index < 2; ++index) {
      EXPECT(holds(totals[index], (float[]){turn % 2 + 1, 2 * (turn % 2 + 1)}, 2));
      treadle_tensor_free(totals[index]);
    }
  }
  treadle_tensor_free(input);
  treadle_execution_free(execution);
  treadle_session_free(session);
}

static void carry(void) {
  treadle_session* session = open_session(NULL, NULL);
  treadle_execution* execution;
  OK(treadle_execution_create(session, &execution));
  REFUSED(treadle_execution_carry(execution, "absent", "a"), INVALID_ARGUMENT, "absent");
  OK(treadle_execution_carry(execution, "rest", "a"));
  float start[] = {3, 9};
  float step[] = {1, 2};
  treadle_tensor *a = pairs(1, start), *b = pairs(1, step), *less;
  OK(treadle_execution_bind(execution, "a", a));
  OK(treadle_execution_bind(execution, "b", b));
  for (int turn = 0; turn < 5; ++turn) {
    OK(treadle_execution_run(execution));
    OK(treadle_execution_output(execution, "less", &less));
    const char* is_less = treadle_tensor_data(less);
    EXPECT(is_less[0] == (turn >= 3) && is_less[1] == (turn >= 4));
    treadle_tensor_free(less);
  }
  treadle_tensor_free(a);
  treadle_tensor_free(b);
  treadle_execution_free(execution);
  treadle_session_free(session);
}

static void refuse(void) {
  EXPECT(strcmp(treadle_last_error(), "") == 0);
  treadle_model* model = NULL;
  REFUSED(treadle_model_load("absent.onnx", &model), FILE, "absent.onnx");
  REFUSED(treadle_model_load_bytes("<html>", 6, &model), INVALID_MODEL, "web page");
  REFUSED(treadle_model_load(NULL, &model), INVALID_ARGUMENT, "null");
  REFUSED(treadle_model_load(path, NULL), INVALID_ARGUMENT, "null");
  EXPECT(model == NULL && treadle_model_input_count(model) == 0);
  treadle_model_free(model);

  treadle_options* options;
  OK(treadle_options_create(&options));
  REFUSED(treadle_options_set(options, "treads", "1"), INVALID_ARGUMENT, "mean 'threads'");
  REFUSED(treadle_options_set(options, "threads", "x"), INVALID_ARGUMENT, "integer");
  treadle_options_free(options);

  treadle_tensor *outputs[2] = {NULL, NULL}, *inputs[2] = {pairs(1, NULL), NULL};
  const int64_t negative[] = {-1}, huge[] = {INT64_MAX, INT64_MAX};
  REFUSED(treadle_tensor_create(12, NULL, 0, NULL, outputs), INVALID_ARGUMENT, "type 12");
  EXPECT(treadle_tensor_create(TREADLE_INT8, negative, 1, NULL, outputs) != TREADLE_OK);
  EXPECT(treadle_tensor_create(TREADLE_INT8, huge, 2, NULL, outputs) != TREADLE_OK);

  treadle_session* session = open_session(NULL, NULL);
  REFUSED(treadle_session_run(NULL, inputs, 2, outputs, 2), INVALID_ARGUMENT, "null");
  REFUSED(treadle_session_run(session, inputs, 1, outputs, 2), INVALID_ARGUMENT, "needs 2");
  REFUSED(treadle_session_run(session, inputs, 2, outputs, 1), INVALID_ARGUMENT, "needs 2");
  REFUSED(treadle_session_run(session, inputs, 2, outputs, 2), INVALID_ARGUMENT, "'b' is null");
  OK(treadle_tensor_create(TREADLE_INT8, NULL, 0, NULL, &inputs[1]));
  REFUSED(treadle_session_run(session, inputs, 2, outputs, 2), INVALID_ARGUMENT, "float32");
  EXPECT(outputs[0] == NULL && outputs[1] == NULL);
  treadle_tensor_free(inputs[0]);
  treadle_tensor_free(inputs[1]);
  treadle_session_free(session);
}

static atomic_bool has_ended;

static void* run_until_cancelled(void* execution) {
  EXPECT(treadle_execution_run(execution) == TREADLE_ERROR_CANCELLED);
  has_ended = 1;
  return NULL;
}

/* The model's loop never ends. */
static void cancel(void) {
  treadle_session* session = open_session(NULL, NULL);
  treadle_execution* execution;
  treadle_tensor* input;
  OK(treadle_execution_create(session, &execution));
  OK(treadle_execution_allocate(execution, "x", NULL, 0, &input));
  pthread_t thread;
  pthread_create(&thread, NULL, run_until_cancelled, execution);
  while (!has_ended) OK(treadle_execution_cancel(execution));
  pthread_join(thread, NULL);
  EXPECT(strcmp(treadle_last_error(), "") == 0); /* That failure was the other thread's. */
  treadle_tensor_free(input);
  treadle_execution_free(execution);
  treadle_session_free(session);
}

static void version(void) { puts(treadle_version()); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*function)(void);
  } cases[] = {{"describe", describe}, {"run", run},         {"bind", bind},
               {"state", state},       {"carry", carry},     {"refuse", refuse},
               {"cancel", cancel},     {"version", version}, {"defaults", defaults}};
  for (size_t index = 0; argc == 3 && index < sizeof cases / sizeof *cases; ++index) {
    if (strcmp(argv[1], cases[index].name) != 0) continue;
    path = argv[2];
    cases[index].function();
    return 0;
  }
  return 2;
}
