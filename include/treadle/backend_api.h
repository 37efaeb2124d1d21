/* The interface for a backend from outside: a shared library that defines `treadle_backend`, and
 * that a program names in the option `backend_libraries`. It need not link to treadle.
 * docs/backends.md lists the operators, and walks through an example.
 *
 * Calls for one backend and its programs come one at a time, from any thread. A function that can
 * fail returns null, or else a message. Whatever text a backend gives is copied before its next
 * call. No exception may leave a function. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "treadle/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only a library of this version is loaded. Within it, later releases may append members to the
 * structures that have a `size`, and add operators and attributes. */
#define TREADLE_BACKEND_VERSION 1

/* Nodes in an order in which they can run, and the values between them. Both are known by their
 * numbers. A graph, and all that is read from it, lasts until the call that it came with returns.
 */
typedef struct treadle_graph treadle_graph;

typedef struct treadle_integers {
  const int64_t* data;
  size_t count;
} treadle_integers;

/* Constants with the same key have the same type and elements. It is zero for any other value. */
typedef struct treadle_key {
  uint64_t low, high;
} treadle_key;

/* How a backend reads a graph. A wrong number gets an empty answer, and fails the backend's call.
 */
typedef struct treadle_graph_api {
  size_t size; /* Of this structure, in the treadle that has loaded the library. */

  int64_t (*node_count)(treadle_graph* graph);
  /* The values that a run is given and has to give. Constants are not among them. */
  treadle_integers (*inputs)(treadle_graph* graph);
  treadle_integers (*outputs)(treadle_graph* graph);

  const char* (*op)(treadle_graph* graph, int64_t node); /* Such as "Conv". */
  treadle_integers (*node_inputs)(treadle_graph* graph, int64_t node);
  treadle_integers (*node_outputs)(treadle_graph* graph, int64_t node);
  /* Attributes by name. One that the node lacks is empty, NaN or "". */
  treadle_integers (*integers)(treadle_graph* graph, int64_t node, const char* name);
  double (*number)(treadle_graph* graph, int64_t node, const char* name);
  const char* (*text)(treadle_graph* graph, int64_t node, const char* name);

  treadle_dtype (*dtype)(treadle_graph* graph, int64_t value);
  treadle_integers (*shape)(treadle_graph* graph, int64_t value);
  int64_t (*producer)(treadle_graph* graph, int64_t value); /* -1 for an input or a constant. */
  treadle_integers (*readers)(treadle_graph* graph, int64_t value); /* A node for each read. */
  /* Whether a small error in it can become a large one, so that it should stay in float32. */
  int (*is_sensitive)(treadle_graph* graph, int64_t value);
  treadle_key (*constant_key)(treadle_graph* graph, int64_t value);
  /* Null unless it is a constant, or if memory runs out. It may have to be computed first. */
  const void* (*constant_data)(treadle_graph* graph, int64_t value);

  /* For plans and profiles, `compile` may name its kernels, in the order in which they run. The
   * first of a kernel's nodes is the main one. Else the whole program counts as one kernel. */
  void (*add_kernel)(treadle_graph* graph, const char* method, treadle_integers nodes);
} treadle_graph_api;

typedef struct treadle_backend_device {
  const char* name;
  const char* kind;    /* "gpu", "cpu" or "accelerator". */
  const char* details; /* Such as its driver's version. Measurements are kept until it changes. */
  int heeds_fp16;
} treadle_backend_device;

typedef struct treadle_backend_settings {
  size_t size;
  int fast_math;
  int fp16;
  int threads; /* At least 1. */
  /* For each of the backend's own options: the user's text, or null. It lasts until `create`
   * returns. */
  const char* const* values;
} treadle_backend_settings;

typedef struct treadle_backend_api {
  uint32_t version; /* TREADLE_BACKEND_VERSION */
  size_t size;      /* sizeof(treadle_backend_api) */
  const char* name; /* Small letters, digits and '_'. Its devices are "name:0" and so on. */
  const char* const* options; /* The names of its own options, and then null. May be null. */

  /* Describes the device with that number and returns 1, or returns 0 past the last. */
  int (*describe)(size_t number, treadle_backend_device* device);

  /* There is a backend for each Session and device. It outlives its programs. */
  const char* (*create)(size_t device, const treadle_backend_settings* settings, void** backend);
  void (*destroy)(void* backend);

  /* For each node, leaves its reason null to claim it, or else sets one that follows the backend's
   * name, such as "takes only float32". A claim may depend on the node's neighbours: before a part
   * of a graph is compiled, this is asked again about that part, until it claims all of it. */
  void (*claim)(void* backend, treadle_graph* graph, const char** reasons);

  /* Sets the milliseconds of each node that it would claim. If this is null, it is timed. */
  void (*estimate)(void* backend, treadle_graph* graph, double* milliseconds);

  /* No value is empty. Each output is computed by a node, and is listed once. */
  const char* (*compile)(void* backend, treadle_graph* graph, void** program);
  void (*release)(void* program);

  /* Fills the outputs, and leaves the inputs as they are. All are dense, row-major and in host
   * memory. Unless `milliseconds` is null, it sets the time of each kernel that it has named. After
   * a failure here or in `compile`, the nodes move to the next backend. */
  const char* (*run)(void* program, const void* const* inputs, void* const* outputs,
                     double* milliseconds);
} treadle_backend_api;

/* The library defines this. It is called once in a process. Both tables last until that ends. */
__attribute__((visibility("default"))) const treadle_backend_api* treadle_backend(
    const treadle_graph_api* graphs);

#ifdef __cplusplus
}
#endif
