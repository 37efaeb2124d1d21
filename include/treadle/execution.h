// One thread's runs of a Session, on memory that the caller chooses.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "treadle/tensor.h"

namespace treadle {

/// Has its own scratch memory and its own copy of the model's variables. Only `cancel` may be
/// called while another thread uses it. Once a model without loops or data-dependent sizes has run
/// a few times on up to eight shapes, further runs on them allocate nothing.
class TREADLE_API Execution {
 public:
  Execution(Execution&&) noexcept;
  Execution& operator=(Execution&&) noexcept;
  ~Execution();

  /// Makes runs read that input from `tensor`, or write that output to the start of it. The tensor
  /// may be on a device, and an output's may be larger than the result. Binding replans nothing.
  /// A cache of fixed size that is bound to both its input and its output is updated in place.
  void bind(std::string_view name, Tensor tensor);

  /// Makes each run ask `allocator` for that output's tensor once the shape is known, and write the
  /// output there. For memory that its owner hands out only by shape, as other runtimes do.
  void bind_on_demand(std::string_view name, std::function<Tensor(const Shape&)> allocator);

  /// Binds new host memory that the devices read and write directly, and returns it. It takes the
  /// declared shape, unless one is given. From now on, runs wait for the Session's final plan.
  Tensor allocate(std::string_view name, const std::optional<Shape>& shape = {});

  /// Makes runs leave that output on the device that computes it, from where it can be an input of
  /// this or any other Session. From now on, runs wait for the Session's final plan.
  void keep_on_device(std::string_view name);

  /// Makes each run's output the next run's input, as a decoder's cache needs. It stays on its
  /// device, grows in place, and is no output of the Execution any more. Binding the input replaces
  /// this state, once. Without that it starts as zeros, with all free axes but the batch empty.
  void carry(std::string_view output, std::string_view input);

  /// A run that fails leaves no outputs, and the variables and what is carried as they were.
  void run();

  /// Binds these inputs first. If it fails, those that are carried replace no state.
  void run(const NamedTensors& inputs);

  /// That output of the last run. Unless it is bound, no later run changes a copy of this tensor.
  const Tensor& output(std::string_view name) const;

  /// Ends the run that is in progress, if any, with ErrorCode::cancelled.
  void cancel();

  /// Gives the model's variables their first values again, and forgets what has been carried.
  void reset_state();

 private:
  friend class Session;
  class TREADLE_HIDDEN Contents;

  TREADLE_HIDDEN explicit Execution(std::unique_ptr<Contents> contents);

  std::unique_ptr<Contents> contents_;
};

}  // namespace treadle
