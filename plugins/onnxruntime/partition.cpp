#include "onnxruntime/partition.h"

#include <algorithm>

namespace treadle::plugins::ort {
namespace {

constexpr size_t kMaxRefusedShapes = 256;

HostTensor input_of(const OrtKernelContext* context, size_t index) {
  return HostTensor(input_value(context, index));
}

/// A view, unless the elements are not aligned, which the host lets pass.
Tensor to_tensor(const HostTensor& input, DataType dtype) {
  Shape shape(input.shape.begin(), input.shape.end());
  const std::span bytes = input.bytes();
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(dtype) == 0) {
    return Tensor::view(dtype, std::move(shape), const_cast<std::byte*>(bytes.data()));
  }
  Tensor copy(dtype, std::move(shape));
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.data()));
  return copy;
}

}  // namespace

/// Serves one run at a time. It reads the host's inputs and writes its outputs where they are.
class Partition::Runner {
 public:
  explicit Runner(const Session& session)
      : inputs_(session.inputs()), execution_(session.execution()) {
    for (size_t index = 0; const TensorInfo& output : session.outputs()) {
      execution_.bind_on_demand(
          output.name, [this, index, dtype = output.dtype](const Shape& shape) {
            return Tensor::view(dtype, shape, output_memory(context_, index, shape));
          });
      ++index;
    }
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  void run(OrtKernelContext* context, std::span<const size_t> input_indices) {
    context_ = context;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const TensorInfo& info = inputs_[index];
      execution_.bind(info.name, to_tensor(input_of(context, input_indices[index]), info.dtype));
    }
    execution_.run();
  }

 private:
  const std::vector<TensorInfo>& inputs_;
  Execution execution_;
  OrtKernelContext* context_ = nullptr;
};

Partition::Partition(const OnnxModel& model, Operands operands, Settings settings)
    : OrtNodeComputeInfo{.ort_version_supported = kApiVersion},
      operands_(std::move(operands)),
      settings_(std::move(settings)),
      file_(model.file) {
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return status_of([&] { static_cast<Partition*>(self)->run(context); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};

  try {
    model_ = model.load();
    session_.emplace(*model_, settings_.options);
  } catch (const Error& error) {
    // Before any run, the only arguments are the options.
    if (error.code() == ErrorCode::invalid_argument || !may_fall_back_on(error)) throw;
    model_.reset();
    unsupported_reason_ = error.what();
    keep_fallback(std::make_shared<Fallback>(file_, model.weights, settings_.options.threads),
                  error);
    return;
  }
  for (const auto& [location, bytes] : model.weights) weight_locations_.push_back(location);
  for (const TensorInfo& input : session_->inputs()) {
    input_indices_.push_back(index_of_input(input.name));
  }
  for (const auto& [name, initial] : model.defaults) {
    defaults_.emplace_back(index_of_input(name), initial);
  }
}

Partition::~Partition() = default;

size_t Partition::index_of_input(const std::string& name) const {
  const auto found = std::ranges::find(operands_.inputs, name);
  if (found == operands_.inputs.end()) {
    throw Error(ErrorCode::internal, "ONNX Runtime does not pass '" + name + "' to its partition");
  }
  return found - operands_.inputs.begin();
}

/// The limits that the user has set, and the failure of all devices, are no refusals.
bool Partition::may_fall_back_on(const Error& error) const {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return settings_.may_fall_back && (code == unsupported || code == invalid_model ||
                                     code == invalid_argument || code == internal);
}

void Partition::run(OrtKernelContext* context) {
  if (const auto fallback = fallback_if_refused_before(context)) {
    return fallback->run(operands_, context);
  }
  if (std::ranges::any_of(defaults_, [&](auto& input) { return input.is_overridden(context); })) {
    return fall_back(context, Error(ErrorCode::unsupported, "the run overrides an initializer"));
  }
  try {
    run_on_treadle(context);
  } catch (const Error& error) {
    fall_back(context, error);
    const std::scoped_lock lock(mutex_);
    if (refused_shapes_.size() == kMaxRefusedShapes) refused_shapes_.clear();
    refused_shapes_.insert(input_shapes(context));
  }
}

void Partition::run_on_treadle(OrtKernelContext* context) {
  auto runner = runners_.take([&] { return std::cref(*session_); });
  runner->run(context, input_indices_);
  runners_.give_back(std::move(runner));
}

/// If the host fails too, the inputs are at fault. Its error is then the one that the program
/// expects, and its copy of the weights is not kept.
void Partition::fall_back(OrtKernelContext* context, const Error& refusal) {
  if (!may_fall_back_on(refusal)) throw Error(refusal);
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Fallback> fallback = fallback_;
  lock.unlock();
  if (!fallback) fallback = make_fallback();
  fallback->run(operands_, context);

  lock.lock();
  if (!fallback_) keep_fallback(fallback, refusal);
}

void Partition::keep_fallback(std::shared_ptr<const Fallback> fallback, const Error& refusal) {
  fallback_ = std::move(fallback);
  settings_.options.on_warning(std::string("ONNX Runtime runs what treadle cannot: ") +
                               refusal.what());
}

std::shared_ptr<const Fallback> Partition::make_fallback() const {
  std::vector<Tensor> tensors;
  Model::Weights weights;
  for (const std::string& location : weight_locations_) {
    const Tensor& tensor = tensors.emplace_back(model_->weight(location));
    weights[location] = {static_cast<const std::byte*>(tensor.data()), tensor.byte_size()};
  }
  return std::make_shared<Fallback>(file_, weights, settings_.options.threads);
}

std::vector<Shape> Partition::input_shapes(const OrtKernelContext* context) const {
  std::vector<Shape> shapes;
  for (const size_t index : input_indices_) {
    const HostTensor input = input_of(context, index);
    shapes.emplace_back(input.shape.begin(), input.shape.end());
  }
  return shapes;
}

/// To be refused takes as long as to compile, so it is not tried twice.
std::shared_ptr<const Fallback> Partition::fallback_if_refused_before(
    const OrtKernelContext* context) {
  const std::scoped_lock lock(mutex_);
  if (!fallback_) return nullptr;
  return !session_ || refused_shapes_.contains(input_shapes(context)) ? fallback_ : nullptr;
}

}  // namespace treadle::plugins::ort
