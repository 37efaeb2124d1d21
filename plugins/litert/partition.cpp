#include "litert/partition.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "treadle/error.h"

namespace treadle::plugins::litert {
namespace {

/// To treadle, the two parts of a complex number are a last axis.
bool is_complex(const host::Tensor& tensor) {
  return tensor.type == host::Type::complex64 || tensor.type == host::Type::complex128;
}

Shape shape_of(const host::Tensor& tensor) {
  const std::span<const int> sizes = elements(tensor.dims);
  Shape shape(sizes.begin(), sizes.end());
  if (is_complex(tensor)) shape.push_back(2);
  return shape;
}

/// From now on it is sized as the graph runs, and has memory of its own.
void make_dynamic(host::Tensor& tensor) {
  using enum host::AllocationType;
  if (tensor.allocation_type != dynamic && tensor.allocation_type != set_in_prepare) {
    tensor.data = nullptr;
  }
  tensor.allocation_type = dynamic;
}

}  // namespace

Partition::Partition(const Graph& graph, WrittenModel written, Options options, bool is_settled)
    : context_(*graph.context),
      inputs_(graph.inputs),
      outputs_(graph.outputs),
      written_(std::move(written)),
      options_(std::move(options)),
      input_shapes_(present_shapes()) {
  open(input_shapes_);
  try {
    output_shapes_ = session_->output_shapes(input_shapes_);
    // The backends that the user names may lack an operator. The default ones never do.
    if (is_settled && !options_.backends.empty()) session_->prepare(input_shapes_);
  } catch (const Error& error) {
    if (is_settled || error.code() == ErrorCode::unsupported) throw;
  }
}

bool Partition::contains(const host::Context& subgraph) const {
  return std::ranges::count(written_.callees, &subgraph) > 0;
}

void Partition::prepare() {
  if (Shapes shapes = present_shapes(); shapes != input_shapes_) change_shapes(std::move(shapes));
  bound_inputs_.assign(inputs_.size(), std::nullopt);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    host::Tensor& output = tensor(outputs_[index]);
    if (output.is_variable) continue;
    // What a builtin kernel had set in its own `prepare`, the host would take for a constant.
    if (!output_shapes_ || output.allocation_type == host::AllocationType::set_in_prepare) {
      make_dynamic(output);
    }
    resize(output, output_shapes_ ? (*output_shapes_)[index] : shape_of(output));
  }
}

void Partition::invoke() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const host::Tensor& input = tensor(inputs_[index]);
    if (bound_inputs_[index] == input.data) continue;
    const TensorInfo& info = session_->inputs()[index];
    execution_->bind(info.name, Tensor::view(info.dtype, shape_of(input), input.data));
    bound_inputs_[index] = input.data;
  }
  execution_->run();
  has_run_ = true;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const host::Tensor& variable = tensor(outputs_[index]);
    if (!variable.is_variable) continue;
    const TensorInfo& info = session_->outputs()[index];
    const Tensor& state = execution_->output(info.name);
    if (state.byte_size() != variable.bytes) {
      throw Error(ErrorCode::invalid_argument, "the state '" + info.name + "' has the wrong size");
    }
    std::memmove(variable.data, state.data(), variable.bytes);
  }
}

Partition::Shapes Partition::present_shapes() const {
  Shapes shapes;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    shapes[written_.model.inputs()[index].name] = shape_of(tensor(inputs_[index]));
  }
  return shapes;
}

void Partition::open(const Shapes& shapes) {
  std::map<std::string, std::vector<Dimension>> free_axes;
  for (const auto& [name, shape] : shapes) free_axes[name].resize(shape.size());
  const Session session(written_.model.with_input_shapes(free_axes), options_);
  Execution execution = session.execution();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (tensor(outputs_[index]).is_variable) continue;
    execution.bind_on_demand(session.outputs()[index].name, [this, index](const Shape& shape) {
      return output_memory(index, shape);
    });
  }
  session_ = session;
  execution_ = std::move(execution);
}

void Partition::change_shapes(Shapes shapes) {
  const auto has_its_rank = [&](const TensorInfo& input) {
    return input.shape->size() == shapes.at(input.name).size();
  };
  // A Session that has seen two shapes compiles for varying sizes. One that never ran should not
  // count: most programs resize their inputs once, at the start.
  if (!has_run_ || !std::ranges::all_of(session_->inputs(), has_its_rank)) {
    if (has_run_ && written_.has_resources) {
      refuse("an input cannot change its rank while the model's variables are in use");
    }
    open(shapes);
  }
  input_shapes_.clear();  // If the new ones are wrong, the next call must start afresh.
  output_shapes_ = session_->output_shapes(shapes);
  input_shapes_ = std::move(shapes);
}

void Partition::resize(host::Tensor& output, const Shape& shape) const {
  const auto sizes = std::span(shape).first(shape.size() - (is_complex(output) ? 1 : 0));
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size > INT_MAX; })) {
    refuse("an output is too large for LiteRT");
  }
  check(context_.ResizeTensor(&context_, &output, host::make_array(sizes).release()),
        "resize an output");
}

Tensor Partition::output_memory(size_t output, const Shape& shape) const {
  host::Tensor& memory = tensor(outputs_[output]);
  if (memory.allocation_type == host::AllocationType::dynamic) resize(memory, shape);
  const TensorInfo& info = session_->outputs()[output];
  Tensor view = Tensor::view(info.dtype, shape, memory.data);
  if (view.byte_size() != memory.bytes) {
    throw Error(ErrorCode::internal, "the output '" + info.name + "' has the wrong size");
  }
  return view;
}

}  // namespace treadle::plugins::litert
