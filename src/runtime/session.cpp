#include "treadle/session.h"

#include <mutex>

#include "backend/registry.h"
#include "base/guard.h"
#include "base/text.h"
#include "runtime/engine.h"
#include "runtime/model_contents.h"
#include "runtime/signature.h"

namespace treadle {

class Session::Shared {
 public:
  Shared(std::shared_ptr<const ir::SourceModel> model, const Options& options)
      : model_(std::move(model)),
        engine_(backend::create_backends(options), options.loop_timeout),
        state_(model_->initial_state) {
    if (!(options.loop_timeout > 0)) {
      fail(ErrorCode::invalid_argument,
           "loop_timeout should be a positive number of seconds, not {}", options.loop_timeout);
    }
    if (!runtime::has_free_axes(model_->inputs)) prepare({});
  }

  const ir::SourceModel& model() const { return *model_; }

  NamedTensors run(const NamedTensors& given, std::vector<KernelTime>* profile) {
    std::vector<Tensor> inputs = runtime::ordered_inputs(model_->inputs, given);
    // Runs that share state take turns. One that fails leaves the state as it was.
    std::unique_lock state_lock(state_mutex_, std::defer_lock);
    if (!model_->initial_state.empty()) state_lock.lock();
    inputs.insert(inputs.end(), state_.begin(), state_.end());
    std::vector<Tensor> results = execute(inputs, profile);
    std::ranges::copy(std::span(results).last(state_.size()), state_.begin());

    NamedTensors outputs;
    for (size_t index = 0; index < model_->outputs.size(); ++index) {
      outputs.set(model_->outputs[index].name, std::move(results[index]));
    }
    return outputs;
  }

  void reset_state() {
    const std::scoped_lock lock(state_mutex_);
    std::ranges::copy(model_->initial_state, state_.begin());
  }

  void prepare(const std::map<std::string, Shape>& shapes) {
    runtime::Types types = runtime::input_types(model_->inputs, shapes);
    std::ranges::transform(model_->initial_state, std::back_inserter(types), ir::type_of);
    try {
      runtime::StagePointer stage = engine_.prepare(model_->graph, types);
      const std::scoped_lock lock(mutex_);
      last_stages_ = {std::move(stage)};
    } catch (const Error& error) {
      throw with_input_shapes(error, types);
    }
  }

  Plan plan() {
    if (last_stages().empty()) prepare(runtime::smallest_shapes(model_->inputs));
    return engine_.describe(last_stages());
  }

 private:
  std::vector<Tensor> execute(const std::vector<Tensor>& inputs, std::vector<KernelTime>* profile) {
    runtime::Execution execution = take_execution();
    execution.profile = profile;
    try {
      std::vector<Tensor> results = engine_.run(model_->graph, inputs, execution);
      put_back(std::move(execution));
      return results;
    } catch (const Error& error) {
      throw with_input_shapes(error, runtime::types_of(inputs));
    }
  }

  /// Where the caller chooses the shapes, nodes that do not fit together are likely that choice's
  /// fault, not the model's.
  Error with_input_shapes(const Error& error, const std::vector<ir::TensorType>& types) const {
    if (error.code() != ErrorCode::invalid_model || !runtime::has_free_axes(model_->inputs)) {
      return error;
    }
    std::vector<std::string> inputs;
    for (size_t index = 0; index < model_->inputs.size(); ++index) {
      inputs.push_back(fmt::format("'{}' of shape {}", model_->inputs[index].name,
                                   to_string(types[index].shape)));
    }
    return {ErrorCode::invalid_argument,
            fmt::format("the model cannot run on {}: {}", join(inputs), error.what())};
  }

  runtime::Execution take_execution() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {};
    runtime::Execution execution = std::move(idle_.back());
    idle_.pop_back();
    return execution;
  }

  void put_back(runtime::Execution execution) {
    const std::scoped_lock lock(mutex_);
    last_stages_.swap(execution.stages);
    execution.stages.clear();
    idle_.push_back(std::move(execution));
  }

  std::vector<runtime::StagePointer> last_stages() {
    const std::scoped_lock lock(mutex_);
    return last_stages_;
  }

  std::shared_ptr<const ir::SourceModel> model_;
  runtime::Engine engine_;
  std::mutex state_mutex_;
  std::vector<Tensor> state_;
  std::mutex mutex_;
  std::vector<runtime::Execution> idle_;
  std::vector<runtime::StagePointer> last_stages_;
};

Session::Session(const Model& model, const Options& options)
    : shared_(guarded([&] { return std::make_shared<Shared>(model.contents_, options); })) {}

const std::vector<TensorInfo>& Session::inputs() const { return shared_->model().inputs; }

const std::vector<TensorInfo>& Session::outputs() const { return shared_->model().outputs; }

NamedTensors Session::run(const NamedTensors& inputs) const {
  return guarded([&] { return shared_->run(inputs, nullptr); });
}

void Session::prepare(const std::map<std::string, Shape>& shapes) const {
  guarded([&] { shared_->prepare(shapes); });
}

void Session::reset_state() const { shared_->reset_state(); }

Plan Session::plan() const {
  return guarded([&] { return shared_->plan(); });
}

std::vector<KernelTime> Session::profile(const NamedTensors& inputs) const {
  std::vector<KernelTime> times;
  guarded([&] { shared_->run(inputs, &times); });
  return times;
}

}  // namespace treadle
