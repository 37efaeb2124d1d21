// The commands of one run of an Executable, in a Workspace.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/opencl/execute/executable.h"
#include "backend/opencl/execute/status.h"
#include "backend/opencl/execute/workspace.h"

namespace treadle::opencl {

/// Of a tensor that is on the device.
cl_mem buffer_of(const Tensor& tensor);

class Run {
 public:
  /// The workspace's arenas must be large enough.
  Run(const Context& context, const ShapedExecutable& shaped, Workspace& workspace, bool is_timed);

  Commands& commands() { return commands_; }

  void upload(const Transfer& input, const Tensor& tensor);

  /// Lets the kernels use the tensor's own memory if they can, and else the arena.
  bool stand_in(const Transfer& transfer, const Tensor& tensor, cl_mem_flags access);

  /// The same for a place on the device where a vector can start. With no buffer, it is the arena.
  bool stand_in(const Transfer& transfer, Address place);

  /// Where the kernels have an input or an output at present.
  Address address_of(const Transfer& transfer) const;

  backend::RunResult launch_all();
  void download(const Transfer& output, Tensor& tensor);

  /// Waits for all commands, and acts on what their kernels have reported.
  backend::RunResult await();

  /// Completes the downloads, once they have been awaited.
  void unstage();

  void read_times(std::span<backend::Interval> times) const;

 private:
  /// Whether the kernels use a stand-in's memory for it.
  bool is_in_place(const Transfer& transfer) const;

  Address home_of(const Port& port) const;

  /// These queue a launch, or several at once. They return the end of those that they have queued,
  /// or nothing. For the first, that means that the driver has refused the work-groups.
  std::optional<size_t> launch_from(size_t index);
  std::optional<size_t> launch_chain(size_t first);
  std::optional<size_t> replay(size_t first);

  /// Returns false if the driver refuses its work-groups.
  bool launch_in_slices(const Launch& launch, cl_kernel kernel);
  backend::RunResult refused(const Launch& launch);

  /// Whether the output is best read in one transfer with the Status.
  bool follows_status(const Transfer& output, const Tensor& tensor) const;

  Status read_status();
  void clear_status();
  void fail_on_bad_data(const Status& status) const;
  cl_mem import(const Transfer& transfer, const Tensor& tensor, cl_mem_flags access);

  std::byte* staging() { return workspace_.reserve_staging(shaped_[executable_.staging_bytes]); }

  /// Null if the device should copy to or from the tensor's own memory.
  std::byte* staging_for(const Transfer& transfer, const Tensor& tensor);

  const Context& context_;
  const ShapedExecutable& shaped_;
  const Executable& executable_;
  Workspace& workspace_;
  bool is_new_shape_;  ///< Recording pays only once a shape has come twice in a row.
  Bindings& bindings_;
  bool is_timed_;
  Status status_;
  size_t status_read_bytes_ = sizeof(Status);  ///< With the outputs that follow it.
  std::vector<std::pair<Tensor*, std::span<const std::byte>>> staged_outputs_;
  std::vector<Buffer> imports_;
  std::vector<std::vector<Event>> events_;  ///< For each slice of each launch.
  size_t unflushed_launches_ = 0;
  Commands commands_;  ///< Last, so that it waits before the rest goes.
};

}  // namespace treadle::opencl
