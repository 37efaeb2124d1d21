/* All of treadle's C interface. A program that is built against it runs with any later release.
 *
 * A function that can fail returns a status, and then leaves its results as they were. Whatever a
 * function hands out through a pointer to a non-const handle is the caller's to free, in any order:
 * a session outlives its model, and a tensor its session. Freeing null does nothing, and any other
 * question about a null handle gives zero or null. Threads may share all but an execution and
 * options that are being set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "treadle/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may append codes. error.h says what each means. */
typedef int32_t treadle_status;
enum {
  TREADLE_OK,
  TREADLE_ERROR_INVALID_ARGUMENT,
  TREADLE_ERROR_FILE,
  TREADLE_ERROR_INVALID_MODEL,
  TREADLE_ERROR_UNSUPPORTED,
  TREADLE_ERROR_DEVICE,
  TREADLE_ERROR_OUT_OF_MEMORY,
  TREADLE_ERROR_INTERNAL,
  TREADLE_ERROR_TIMEOUT,
  TREADLE_ERROR_DEADLINE,
  TREADLE_ERROR_CANCELLED
};

typedef int32_t treadle_dtype;
enum {
  TREADLE_FLOAT32,
  TREADLE_FLOAT16,
  TREADLE_FLOAT64,
  TREADLE_INT8,
  TREADLE_INT16,
  TREADLE_INT32,
  TREADLE_INT64,
  TREADLE_UINT8,
  TREADLE_UINT16,
  TREADLE_UINT32,
  TREADLE_UINT64,
  TREADLE_BOOL
};

typedef struct treadle_tensor treadle_tensor;
typedef struct treadle_model treadle_model;
typedef struct treadle_info treadle_info;
typedef struct treadle_options treadle_options;
typedef struct treadle_session treadle_session;
typedef struct treadle_execution treadle_execution;

TREADLE_API const char* treadle_version(void);

/* The cause of this thread's last failure, or "". It lasts until the thread's next failure. */
TREADLE_API const char* treadle_last_error(void);

/* Tensors: dense, row-major arrays in host memory. */

/* Over `data`, which must be aligned to the element size and outlive every use of the tensor; or,
 * if that is null, over new memory that is filled with zeros. */
TREADLE_API treadle_status treadle_tensor_create(treadle_dtype dtype, const int64_t* shape,
                                                 size_t rank, void* data, treadle_tensor** tensor);
TREADLE_API void treadle_tensor_free(treadle_tensor* tensor);

TREADLE_API treadle_dtype treadle_tensor_dtype(const treadle_tensor* tensor);
TREADLE_API size_t treadle_tensor_rank(const treadle_tensor* tensor);
TREADLE_API const int64_t* treadle_tensor_shape(const treadle_tensor* tensor);
TREADLE_API size_t treadle_tensor_byte_size(const treadle_tensor* tensor);
TREADLE_API void* treadle_tensor_data(treadle_tensor* tensor);

/* Models. A file is read at once, and bytes are copied. */

TREADLE_API treadle_status treadle_model_load(const char* path, treadle_model** model);
TREADLE_API treadle_status treadle_model_load_bytes(const void* bytes, size_t size,
                                                    treadle_model** model);
TREADLE_API void treadle_model_free(treadle_model* model);

TREADLE_API size_t treadle_model_input_count(const treadle_model* model);
TREADLE_API size_t treadle_model_output_count(const treadle_model* model);

/* What the model declares about one input or output, or null past the last. It is the model's. */
TREADLE_API const treadle_info* treadle_model_input(const treadle_model* model, size_t index);
TREADLE_API const treadle_info* treadle_model_output(const treadle_model* model, size_t index);

TREADLE_API const char* treadle_info_name(const treadle_info* info);
TREADLE_API treadle_dtype treadle_info_dtype(const treadle_info* info);

/* The rank is -1 if it is free, and so is the size of each free axis. */
TREADLE_API int64_t treadle_info_rank(const treadle_info* info);
TREADLE_API const int64_t* treadle_info_shape(const treadle_info* info);

/* Both are 0 unless the tensor is quantised. */
TREADLE_API float treadle_info_scale(const treadle_info* info);
TREADLE_API int32_t treadle_info_zero_point(const treadle_info* info);

/* Options, as text: ("backends", "opencl,cpu"), ("fp16", "true"), ("cpu.threads", "2"). They
 * start as the variable TREADLE_OPTIONS sets them. */

TREADLE_API treadle_status treadle_options_create(treadle_options** options);
TREADLE_API void treadle_options_free(treadle_options* options);
TREADLE_API treadle_status treadle_options_set(treadle_options* options, const char* name,
                                               const char* value);

/* Sessions: a model made ready to run. Their lists are in the model's order. */

/* Null options stand for newly created ones. */
TREADLE_API treadle_status treadle_session_create(const treadle_model* model,
                                                  const treadle_options* options,
                                                  treadle_session** session);
TREADLE_API void treadle_session_free(treadle_session* session);

/* Fills `outputs` with new tensors. The counts must be the model's. */
TREADLE_API treadle_status treadle_session_run(const treadle_session* session,
                                               treadle_tensor* const* inputs, size_t input_count,
                                               treadle_tensor** outputs, size_t output_count);

/* Compiles for a shape of each input now, and not at their first run. */
TREADLE_API treadle_status treadle_session_prepare(const treadle_session* session,
                                                   const int64_t* const* shapes,
                                                   const size_t* ranks, size_t input_count);

/* Gives the variables that `treadle_session_run` keeps their first values again. */
TREADLE_API treadle_status treadle_session_reset_state(const treadle_session* session);

/* Where each node runs, and why, as JSON. */
TREADLE_API treadle_status treadle_session_plan(const treadle_session* session, char** json);
TREADLE_API void treadle_string_free(char* string);

/* Executions: one thread's runs on bound memory, with variables of their own. */

TREADLE_API treadle_status treadle_execution_create(const treadle_session* session,
                                                    treadle_execution** execution);
TREADLE_API void treadle_execution_free(treadle_execution* execution);

/* Makes runs read that input from the tensor's memory, or write that output to the start of it. */
TREADLE_API treadle_status treadle_execution_bind(treadle_execution* execution, const char* name,
                                                  treadle_tensor* tensor);

/* Binds new host memory that the devices read and write directly. A null shape is the declared. */
TREADLE_API treadle_status treadle_execution_allocate(treadle_execution* execution,
                                                      const char* name, const int64_t* shape,
                                                      size_t rank, treadle_tensor** tensor);

/* Makes each run's output the next run's input, which grows in place. Binding that input replaces
 * the state, once; else it starts as zeros, with all free axes but the batch empty. */
TREADLE_API treadle_status treadle_execution_carry(treadle_execution* execution, const char* output,
                                                   const char* input);

TREADLE_API treadle_status treadle_execution_run(treadle_execution* execution);

/* That output of the last run. Unless it is bound, no later run changes it. */
TREADLE_API treadle_status treadle_execution_output(const treadle_execution* execution,
                                                    const char* name, treadle_tensor** tensor);
TREADLE_API treadle_status treadle_execution_reset_state(treadle_execution* execution);

/* Ends the run that is in progress, if any. Any thread may call it. */
TREADLE_API treadle_status treadle_execution_cancel(treadle_execution* execution);

#ifdef __cplusplus
}
#endif
