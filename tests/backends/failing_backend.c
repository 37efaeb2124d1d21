/* The backend in the library that WRAPPED names, but its fifth run fails after it has written. */
#include <dlfcn.h>
#include <treadle/backend_api.h>

#ifndef WRAPPED
#define WRAPPED "libtreadle_onednn.so"
#endif

static const treadle_backend_api* wrapped;

static const char* run(void* program, const void* const* inputs, void* const* outputs,
                       double* milliseconds) {
  static int count = 0;
  const char* failure = wrapped->run(program, inputs, outputs, milliseconds);
  if (++count != 5) return failure;
  *(float*)outputs[0] = 1e30F;
  return "the device is lost";
}

const treadle_backend_api* treadle_backend(const treadle_graph_api* graphs) {
  static treadle_backend_api table;
  const treadle_backend_api* (*entry_point)(const treadle_graph_api*) = NULL;
  *(void**)&entry_point = dlsym(dlopen(WRAPPED, RTLD_NOW), "treadle_backend");
  wrapped = entry_point(graphs);
  table = *wrapped;
  table.run = run;
  return &table;
}
