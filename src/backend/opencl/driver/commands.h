// Commands on one queue, and the wait for them.
#pragma once

#include <array>
#include <vector>

#include "backend/opencl/driver/api.h"

namespace treadle::opencl {

using Event = Handle<cl_event>;

/// A position in a buffer, in bytes.
struct Address {
  cl_mem buffer;
  size_t offset = 0;
};

struct Grid {
  std::array<size_t, 3> global;
  std::array<size_t, 3> local;
  std::array<size_t, 3> offset = {};
};

/// They may use the caller's memory, so even after a failure it waits for them.
class Commands {
 public:
  Commands(const Api& api, cl_command_queue queue) : api_(api), queue_(queue) {
    require_not_forked();
  }
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;
  ~Commands();

  void write(Address target, const void* source, size_t bytes);
  void read(Address source, void* target, size_t bytes);
  void copy(Address source, Address target, size_t bytes);
  /// Makes what the device wrote to a buffer over host memory visible there.
  void publish(cl_mem buffer, size_t bytes);

  /// Returns false if the driver finds the work-groups too large for the kernel. For an `event`,
  /// the queue must be one for profiling.
  [[nodiscard]] bool launch(cl_kernel kernel, const Grid& grid, Event* event = nullptr);

  /// Returns false, with nothing queued, if the driver refuses. It may still count the buffer as
  /// pending from the last run.
  [[nodiscard]] bool replay(cl_command_buffer_khr buffer);

  /// Makes the device start on what is queued.
  void flush();

  /// Throws if a transfer has failed. Kernels show that they have run through the Status, since an
  /// event for each would slow the launches, and some drivers report nothing even there.
  void wait();

 private:
  void submit(cl_int status, std::string_view call);
  void submit_transfer(cl_int status, std::string_view call, cl_event event);

  struct Transfer {
    std::string_view call;
    Event event;
  };

  const Api& api_;
  cl_command_queue queue_;
  std::vector<Transfer> transfers_;
  bool is_pending_ = false;
};

/// A moment in the life of a command, by the device's clock. It waits for the command.
cl_ulong nanoseconds_at(const Api& api, const Event& event, cl_profiling_info moment);

}  // namespace treadle::opencl
