// The C interface: each handle holds its C++ counterpart, and each Error becomes a status.
#include "treadle/c_api.h"

#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "core/error.h"
#include "core/guard.h"
#include "treadle/treadle.h"

struct treadle_tensor : treadle::Tensor {};
struct treadle_options : treadle::Options {};
struct treadle_session : treadle::Session {};
struct treadle_execution : treadle::Execution {};

struct treadle_info {
  explicit treadle_info(const treadle::TensorInfo& info) : declared(info) {
    if (!info.shape) return;
    for (const treadle::Dimension& axis : *info.shape) shape.push_back(axis.size.value_or(-1));
  }

  treadle::TensorInfo declared;
  treadle::Shape shape;
};

struct treadle_model : treadle::Model {
  explicit treadle_model(const Model& model)
      : Model(model),
        input_infos(model.inputs().begin(), model.inputs().end()),
        output_infos(model.outputs().begin(), model.outputs().end()) {}

  std::vector<treadle_info> input_infos;
  std::vector<treadle_info> output_infos;
};

namespace {

using treadle::DataType;
using treadle::Error;
using treadle::ErrorCode;
using treadle::Shape;
using treadle::Tensor;

constexpr treadle_status status_of(ErrorCode code) { return static_cast<treadle_status>(code) + 1; }

// Both pairs of lists are in the same order, and only ever grow at the end.
static_assert(status_of(ErrorCode::cancelled) == TREADLE_ERROR_CANCELLED);
static_assert(static_cast<treadle_dtype>(DataType::boolean) == TREADLE_BOOL);

// Copying an exception cannot fail, while copying its text could.
thread_local std::optional<Error> last_error;

template <typename Function>
treadle_status attempt(const Function& function) {
  try {
    treadle::guarded(function);
    return TREADLE_OK;
  } catch (const Error& error) {
    last_error = error;
    return status_of(error.code());
  } catch (const std::bad_alloc&) {  // Not even the message fitted.
    last_error.reset();
    return TREADLE_ERROR_OUT_OF_MEMORY;
  }
}

template <typename T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) treadle::fail(ErrorCode::invalid_argument, "'{}' is null", name);
  return pointer;
}

/// Stores a new handle around what `make` returns.
template <typename Handle, typename Make>
treadle_status hand_out(Handle** result, const Make& make) {
  return attempt([&] {
    Handle*& place = *given(result, "the place for the result");
    place = new Handle{make()};
  });
}

Shape to_shape(const int64_t* sizes, size_t rank) {
  return rank == 0 ? Shape() : Shape(given(sizes, "shape"), sizes + rank);
}

DataType to_data_type(treadle_dtype dtype) {
  if (dtype >= 0 && dtype <= TREADLE_BOOL) return static_cast<DataType>(dtype);
  treadle::fail(ErrorCode::invalid_argument, "there is no element type {}", dtype);
}

void check_list(const void* list, size_t count, size_t needed, const char* name) {
  if (count != needed) {
    treadle::fail(ErrorCode::invalid_argument, "'{}' has {} entries, but the model needs {}", name,
                  count, needed);
  }
  if (count > 0) given(list, name);
}

const treadle_info* entry(const std::vector<treadle_info>& infos, size_t index) {
  return index < infos.size() ? &infos[index] : nullptr;
}

}  // namespace

// The text is a literal, so it ends in a null character.
const char* treadle_version() { return treadle::version().data(); }

const char* treadle_last_error() { return last_error ? last_error->what() : ""; }

treadle_status treadle_tensor_create(treadle_dtype dtype, const int64_t* shape, size_t rank,
                                     void* data, treadle_tensor** tensor) {
  return hand_out(tensor, [&] {
    return data == nullptr ? Tensor(to_data_type(dtype), to_shape(shape, rank))
                           : Tensor::view(to_data_type(dtype), to_shape(shape, rank), data);
  });
}

void treadle_tensor_free(treadle_tensor* tensor) { delete tensor; }

treadle_dtype treadle_tensor_dtype(const treadle_tensor* tensor) {
  return tensor ? static_cast<treadle_dtype>(tensor->dtype()) : 0;
}

size_t treadle_tensor_rank(const treadle_tensor* tensor) {
  return tensor ? tensor->shape().size() : 0;
}

const int64_t* treadle_tensor_shape(const treadle_tensor* tensor) {
  return tensor ? tensor->shape().data() : nullptr;
}

size_t treadle_tensor_byte_size(const treadle_tensor* tensor) {
  return tensor ? tensor->byte_size() : 0;
}

void* treadle_tensor_data(treadle_tensor* tensor) { return tensor ? tensor->data() : nullptr; }

treadle_status treadle_model_load(const char* path, treadle_model** model) {
  return hand_out(model, [&] { return treadle::Model::load(given(path, "path")); });
}

treadle_status treadle_model_load_bytes(const void* bytes, size_t size, treadle_model** model) {
  return hand_out(model, [&] {
    return treadle::Model::load({static_cast<const std::byte*>(given(bytes, "bytes")), size});
  });
}

void treadle_model_free(treadle_model* model) { delete model; }

size_t treadle_model_input_count(const treadle_model* model) {
  return model ? model->input_infos.size() : 0;
}

size_t treadle_model_output_count(const treadle_model* model) {
  return model ? model->output_infos.size() : 0;
}

const treadle_info* treadle_model_input(const treadle_model* model, size_t index) {
  return model ? entry(model->input_infos, index) : nullptr;
}

const treadle_info* treadle_model_output(const treadle_model* model, size_t index) {
  return model ? entry(model->output_infos, index) : nullptr;
}

const char* treadle_info_name(const treadle_info* info) {
  return info ? info->declared.name.c_str() : nullptr;
}

treadle_dtype treadle_info_dtype(const treadle_info* info) {
  return info ? static_cast<treadle_dtype>(info->declared.dtype) : 0;
}

int64_t treadle_info_rank(const treadle_info* info) {
  if (info == nullptr) return 0;
  return info->declared.shape ? std::ssize(info->shape) : -1;
}

const int64_t* treadle_info_shape(const treadle_info* info) {
  return info ? info->shape.data() : nullptr;
}

float treadle_info_scale(const treadle_info* info) {
  return info ? info->declared.scale.value_or(0) : 0;
}

int32_t treadle_info_zero_point(const treadle_info* info) {
  return info ? info->declared.zero_point.value_or(0) : 0;
}

treadle_status treadle_options_create(treadle_options** options) {
  return hand_out(options, [] { return treadle::Options::from_environment(); });
}

void treadle_options_free(treadle_options* options) { delete options; }

treadle_status treadle_options_set(treadle_options* options, const char* name, const char* value) {
  return attempt(
      [&] { given(options, "options")->set(given(name, "name"), given(value, "value")); });
}

treadle_status treadle_session_create(const treadle_model* model, const treadle_options* options,
                                      treadle_session** session) {
  return hand_out(session, [&] {
    if (options != nullptr) return treadle::Session(*given(model, "model"), *options);
    return treadle::Session(*given(model, "model"), treadle::Options::from_environment());
  });
}

void treadle_session_free(treadle_session* session) { delete session; }

treadle_status treadle_session_run(const treadle_session* session, treadle_tensor* const* inputs,
                                   size_t input_count, treadle_tensor** outputs,
                                   size_t output_count) {
  return attempt([&] {
    check_list(inputs, input_count, given(session, "session")->inputs().size(), "inputs");
    check_list(outputs, output_count, session->outputs().size(), "outputs");
    treadle::NamedTensors named;
    for (size_t index = 0; index < input_count; ++index) {
      const std::string& name = session->inputs()[index].name;
      named.set(name, *given(inputs[index], name.c_str()));
    }

    const treadle::NamedTensors results = session->run(named);
    std::vector<std::unique_ptr<treadle_tensor>> handles;
    for (const treadle::TensorInfo& output : session->outputs()) {
      handles.push_back(std::make_unique<treadle_tensor>(treadle_tensor{results.at(output.name)}));
    }
    for (auto& handle : handles) *outputs++ = handle.release();
  });
}

treadle_status treadle_session_prepare(const treadle_session* session, const int64_t* const* shapes,
                                       const size_t* ranks, size_t input_count) {
  return attempt([&] {
    check_list(shapes, input_count, given(session, "session")->inputs().size(), "shapes");
    std::map<std::string, Shape> named;
    for (size_t index = 0; index < input_count; ++index) {
      named[session->inputs()[index].name] = to_shape(shapes[index], given(ranks, "ranks")[index]);
    }
    session->prepare(named);
  });
}

treadle_status treadle_session_reset_state(const treadle_session* session) {
  return attempt([&] { given(session, "session")->reset_state(); });
}

treadle_status treadle_session_plan(const treadle_session* session, char** json) {
  return attempt([&] {
    char*& place = *given(json, "json");
    const std::string text = given(session, "session")->plan().to_json();
    place = std::strcpy(new char[text.size() + 1], text.c_str());
  });
}

void treadle_string_free(char* string) { delete[] string; }

treadle_status treadle_execution_create(const treadle_session* session,
                                        treadle_execution** execution) {
  return hand_out(execution, [&] { return given(session, "session")->execution(); });
}

void treadle_execution_free(treadle_execution* execution) { delete execution; }

treadle_status treadle_execution_bind(treadle_execution* execution, const char* name,
                                      treadle_tensor* tensor) {
  return attempt(
      [&] { given(execution, "execution")->bind(given(name, "name"), *given(tensor, "tensor")); });
}

treadle_status treadle_execution_allocate(treadle_execution* execution, const char* name,
                                          const int64_t* shape, size_t rank,
                                          treadle_tensor** tensor) {
  return hand_out(tensor, [&] {
    const auto sizes = shape ? std::optional(to_shape(shape, rank)) : std::nullopt;
    return given(execution, "execution")->allocate(given(name, "name"), sizes);
  });
}

treadle_status treadle_execution_run(treadle_execution* execution) {
  return attempt([&] { given(execution, "execution")->run(); });
}

treadle_status treadle_execution_output(const treadle_execution* execution, const char* name,
                                        treadle_tensor** tensor) {
  return hand_out(tensor,
                  [&] { return given(execution, "execution")->output(given(name, "name")); });
}

treadle_status treadle_execution_carry(treadle_execution* execution, const char* output,
                                       const char* input) {
  return attempt([&] {
    given(execution, "execution")->carry(given(output, "output"), given(input, "input"));
  });
}

treadle_status treadle_execution_reset_state(treadle_execution* execution) {
  return attempt([&] { given(execution, "execution")->reset_state(); });
}

treadle_status treadle_execution_cancel(treadle_execution* execution) {
  return attempt([&] { given(execution, "execution")->cancel(); });
}
