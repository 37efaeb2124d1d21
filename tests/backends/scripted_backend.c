/* A backend that is written in C, and negates floats. Its options script its faults, and macros
 * those of its table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treadle/backend_api.h>

#ifndef NAME
#define NAME "scripted"
#endif
#ifndef VERSION
#define VERSION TREADLE_BACKEND_VERSION
#endif
#ifndef RUN
#define RUN run
#endif

enum { FAULT, MILLISECONDS, TRACE };
static const char* const kOptions[] = {"fault", "milliseconds", "trace", NULL};
static const treadle_graph_api* api;

typedef struct {
  char fault[32];
  double milliseconds;
  FILE* trace;
} Backend;

typedef struct {
  int64_t size;
  int is_odd;
} Program;

static int has_fault(const Backend* backend, const char* fault) {
  return strcmp(backend->fault, fault) == 0;
}

static int describe(size_t number, treadle_backend_device* device) {
  *device = (treadle_backend_device){number == 0 ? "First" : "Second", "accelerator", "a test", 0};
  return number < 2;
}

static const char* create(size_t device, const treadle_backend_settings* settings, void** result) {
  (void)device;
  const char* const* values = settings->values;
  if (values[FAULT] && strcmp(values[FAULT], "create") == 0) return "it is unplugged";
  Backend* backend = calloc(1, sizeof(Backend));
  if (values[FAULT]) snprintf(backend->fault, sizeof(backend->fault), "%s", values[FAULT]);
  if (values[MILLISECONDS]) backend->milliseconds = atof(values[MILLISECONDS]);
  if (values[TRACE]) backend->trace = fopen(values[TRACE], "w");
  *result = backend;
  return NULL;
}

static void destroy(void* backend) {
  if (((Backend*)backend)->trace) fclose(((Backend*)backend)->trace);
  free(backend);
}

/* Writes a line for each attribute that the node has. */
static void trace_node(FILE* trace, treadle_graph* graph, int64_t node) {
  static const char* const kNames[] = {"window",     "strides", "dilations", "pads_before",
                                       "pads_after", "groups",  "axes",      "centered",
                                       "reduction",  "epsilon", "function",  NULL};
  for (const char* const* name = kNames; *name; ++name) {
    const treadle_integers integers = api->integers(graph, node, *name);
    const double number = api->number(graph, node, *name);
    const char* text = api->text(graph, node, *name);
    if (integers.count == 0 && number != number && !*text) continue;
    fprintf(trace, "%s %s=%s", api->op(graph, node), *name, text);
    for (size_t at = 0; at < integers.count; ++at) fprintf(trace, "%d,", (int)integers.data[at]);
    if (number == number) fprintf(trace, "%g", number);
    fprintf(trace, "\n");
  }
  fflush(trace);
}

static int negates(treadle_graph* graph, int64_t node) {
  return node >= 0 && strcmp(api->text(graph, node, "function"), "negate") == 0;
}

static void claim(void* backend, treadle_graph* graph, const char** reasons) {
  if (has_fault(backend, "claim")) api->op(graph, -1);
  for (int64_t node = 0; node < api->node_count(graph); ++node) {
    if (((Backend*)backend)->trace) trace_node(((Backend*)backend)->trace, graph, node);
    const int64_t producer = api->producer(graph, api->node_inputs(graph, node).data[0]);
    if (!negates(graph, node)) {
      reasons[node] = "only negates";
    } else if (has_fault(backend, "dependent") && producer < 0) {
      reasons[node] = "needs the node before";
    }
  }
}

static void estimate(void* backend, treadle_graph* graph, double* milliseconds) {
  for (int64_t node = 0; node < api->node_count(graph); ++node) {
    milliseconds[node] = ((Backend*)backend)->milliseconds;
  }
}

static const char* compile(void* backend, treadle_graph* graph, void** result) {
  if (has_fault(backend, "compile")) return "its compiler is away";
  if (has_fault(backend, "misread")) api->shape(graph, 1000);
  if (api->inputs(graph).count > 1 || api->outputs(graph).count > 1) return "it has one path";
  const treadle_integers shape = api->shape(graph, api->inputs(graph).data[0]);
  Program* program = malloc(sizeof(Program));
  *program = (Program){1, api->node_count(graph) % 2 == 1};
  for (size_t axis = 0; axis < shape.count; ++axis) program->size *= shape.data[axis];
  *result = program;
  return NULL;
}

const char* run(void* program, const void* const* inputs, void* const* outputs, double* times) {
  (void)times;
  const Program* own = program;
  for (int64_t at = 0; at < own->size; ++at) {
    const float x = ((const float*)inputs[0])[at];
    ((float*)outputs[0])[at] = own->is_odd ? -x : x;
  }
  return NULL;
}

const treadle_backend_api* treadle_backend(const treadle_graph_api* graphs) {
  static const treadle_backend_api kTable = {VERSION,  sizeof(kTable), NAME,    kOptions,
                                             describe, create,         destroy, claim,
                                             estimate, compile,        free,    RUN};
  api = graphs;
  return &kTable;
}
