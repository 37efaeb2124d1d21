#include "backend/opencl/program.h"

#include "base/memory.h"
#include "eval/evaluate.h"

namespace treadle::opencl {
namespace {

using Event = Handle<cl_event>;

/// Commands on one queue. They use the caller's memory, so even after a failure it waits for them.
class Commands {
 public:
  Commands(const Api& api, cl_command_queue queue) : api_(api), queue_(queue) {}
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;
  ~Commands() {
    if (is_pending_) api_.clFinish(queue_);
  }

  void write(cl_mem buffer, size_t offset, size_t bytes, const void* source) {
    submit(api_.clEnqueueWriteBuffer(queue_, buffer, CL_FALSE, offset, bytes, source, 0, nullptr,
                                     nullptr),
           "clEnqueueWriteBuffer");
  }

  void read(cl_mem buffer, size_t offset, size_t bytes, void* target) {
    submit(api_.clEnqueueReadBuffer(queue_, buffer, CL_FALSE, offset, bytes, target, 0, nullptr,
                                    nullptr),
           "clEnqueueReadBuffer");
  }

  Event launch(cl_kernel kernel, const Launch& launch, bool with_event) {
    cl_event event = nullptr;
    submit(
        api_.clEnqueueNDRangeKernel(queue_, kernel, 3, nullptr, launch.global.data(),
                                    launch.local.data(), 0, nullptr, with_event ? &event : nullptr),
        "clEnqueueNDRangeKernel");
    return {event, api_.clReleaseEvent};
  }

  void wait() {
    is_pending_ = false;
    check(api_.clFinish(queue_), "clFinish");
  }

 private:
  void submit(cl_int status, std::string_view call) {
    is_pending_ = true;
    check(status, call);
  }

  const Api& api_;
  cl_command_queue queue_;
  bool is_pending_ = false;
};

double milliseconds_of(const Api& api, cl_event event) {
  const auto nanoseconds = [&](cl_profiling_info moment) {
    cl_ulong time = 0;
    check(api.clGetEventProfilingInfo(event, moment, sizeof(time), &time, nullptr),
          "clGetEventProfilingInfo");
    return time;
  };
  const cl_ulong start = nanoseconds(CL_PROFILING_COMMAND_START);
  return static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) - start) * 1e-6;
}

void set_arguments(const Api& api, cl_kernel kernel, const Launch& launch, Workspace& workspace) {
  cl_uint position = 0;
  const auto set = [&]<typename T>(const T& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed as the pointer that it is.
    check(api.clSetKernelArg(kernel, position++, sizeof(T), &value), "clSetKernelArg");
  };
  for (const auto& [kind, weights, offset] : launch.buffers) {
    cl_mem shared = kind == Location::Kind::status ? workspace.status() : workspace.arena();
    set(weights ? weights->get() : shared);
    set(offset);
  }
  for (const cl_int size : launch.sizes) set(size);
}

/// Throws what the reference kernel would have thrown.
void report(const Status& status, const Launch& launch) {
  try {
    eval::checked_index(status.index, status.axis_size);
  } catch (const Error& error) {
    throw launch.origin->blame(error);
  }
}

}  // namespace

const Workspace::BoundKernels& Program::bound_kernels(Workspace& workspace) const {
  workspace.reserve(executable_->arena_bytes, executable_->pinned_bytes);
  Workspace::BoundKernels& kernels = workspace.kernels_of(executable_);
  for (size_t index = kernels.size(); index < executable_->launches.size(); ++index) {
    const Launch& launch = executable_->launches[index];
    Handle<cl_kernel> kernel = context_.make_kernel(launch.program->get(), launch.name);
    set_arguments(context_.api(), kernel.get(), launch, workspace);
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

void Program::run(backend::Workspace& any_workspace, std::span<const Tensor> inputs,
                  std::span<Tensor> outputs, std::span<double> milliseconds) const {
  auto& workspace = dynamic_cast<Workspace&>(any_workspace);
  const Executable& plan = *executable_;
  const Workspace::BoundKernels& kernels = bound_kernels(workspace);
  const bool is_timed = !milliseconds.empty();
  const auto pinned = [&](const Transfer& transfer) {
    return plan.pinned_bytes > 0 ? workspace.pinned() + transfer.pinned_offset : nullptr;
  };

  Status status;
  std::vector<Event> events;
  Commands commands(context_.api(), workspace.queue(is_timed));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Transfer& input = plan.inputs[index];
    void* staged = pinned(input);
    if (staged != nullptr) copy_bytes(staged, inputs[index].data(), input.bytes);
    commands.write(workspace.arena(), input.arena_offset, input.bytes,
                   staged != nullptr ? staged : inputs[index].data());
  }
  for (size_t index = 0; index < kernels.size(); ++index) {
    Event event = commands.launch(kernels[index].get(), plan.launches[index], is_timed);
    if (is_timed) events.push_back(std::move(event));
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Transfer& output = plan.outputs[index];
    void* staged = pinned(output);
    commands.read(workspace.arena(), output.arena_offset, output.bytes,
                  staged != nullptr ? staged : outputs[index].data());
  }
  if (plan.checks_indices) commands.read(workspace.status(), 0, sizeof(status), &status);
  commands.wait();

  if (status.launch != 0) {
    const Status cleared;
    commands.write(workspace.status(), 0, sizeof(cleared), &cleared);
    commands.wait();
    report(status, plan.launches[status.launch - 1]);
  }
  for (size_t index = 0; plan.pinned_bytes > 0 && index < outputs.size(); ++index) {
    copy_bytes(outputs[index].data(), pinned(plan.outputs[index]), plan.outputs[index].bytes);
  }
  for (size_t index = 0; index < events.size(); ++index) {
    milliseconds[index] = milliseconds_of(context_.api(), events[index].get());
  }
}

}  // namespace treadle::opencl
