#include "backend/opencl/execute/run.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "core/error.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "eval/evaluate.h"

namespace treadle::opencl {
namespace {

using backend::RunResult;

/// Below this, a copy is cheaper than a buffer object.
constexpr size_t kMinImportedBytes = 16384;

/// Moving this much more takes about as long as one more transfer.
constexpr size_t kBytesPerTransfer = 65536;

Bindings& bind(const Context& context, const ShapedExecutable& shaped, Workspace& workspace) {
  const auto& [executable, values] = shaped;
  Bindings& bindings = workspace.bindings_of(executable);
  if (bindings.values == values) return bindings;
  bindings.recordings.forget_all();
  const SizeValues present = std::exchange(bindings.values, {});
  for (size_t index = 0; const Launch& launch : executable->launches) {
    if (index < bindings.kernels.size()) {
      bindings.kernels[index].reshape(values, present);
    } else {
      bindings.kernels.emplace_back(context, launch, values, workspace.arenas());
    }
    ++index;
  }
  for (const Chain& chain : std::span(executable->chains).subspan(bindings.chains.size())) {
    bindings.chains.emplace_back(context, *executable, chain, workspace.arena());
  }
  bindings.values = values;
  bindings.substitutes.resize(executable->ports.size());
  return bindings;
}

}  // namespace

cl_mem buffer_of(const Tensor& tensor) {
  return dynamic_cast<const DeviceBuffer&>(*Memory::device_of(tensor)).get();
}

Run::Run(const Context& context, const ShapedExecutable& shaped, Workspace& workspace,
         bool is_timed)
    : context_(context),
      shaped_(shaped),
      executable_(*shaped.executable),
      workspace_(workspace),
      is_new_shape_(workspace.bindings_of(shaped.executable).values != shaped.values),
      bindings_(bind(context, shaped, workspace)),
      is_timed_(is_timed),
      commands_(context.api(), workspace.queue(is_timed)) {}

void Run::upload(const Transfer& input, const Tensor& tensor) {
  if (stand_in(input, tensor, CL_MEM_READ_ONLY)) return;
  if (tensor.is_on_device()) {
    return commands_.copy({buffer_of(tensor)}, address_of(input), shaped_[input.bytes]);
  }
  const void* source = tensor.data();
  if (std::byte* staged = staging_for(input, tensor)) {
    copy_bytes(staged, source, shaped_[input.bytes]);
    source = staged;
  }
  commands_.write(address_of(input), source, shaped_[input.bytes]);
}

bool Run::stand_in(const Transfer& transfer, const Tensor& tensor, cl_mem_flags access) {
  if (!transfer.owns_port) return false;
  return stand_in(transfer,
                  {tensor.is_on_device() ? buffer_of(tensor) : import(transfer, tensor, access)});
}

bool Run::stand_in(const Transfer& transfer, Address place) {
  if (!transfer.owns_port) return false;
  const bool is_given = place.buffer != nullptr;
  std::optional<Address>& substitute = bindings_.substitutes[transfer.port];
  if (!is_given && !substitute) return false;
  const Port& port = executable_.ports[transfer.port];
  const Address home = home_of(port);
  const Address target = is_given ? place : home;
  const bool stays_in_arena =
      target.buffer == home.buffer && substitute.value_or(home).buffer == home.buffer;
  if (is_given) substitute = place;  // Even if only some kernels get it.
  const cl_long shift = static_cast<cl_long>(target.offset) - static_cast<cl_long>(home.offset);
  for (const Port::Use& use : port.uses) {
    const Launch& launch = executable_.launches[use.launch];
    BoundKernel& kernel = bindings_.kernels[use.launch];
    if (!stays_in_arena) kernel.set_base(use.base, target.buffer);
    kernel.set_offset(use.offset, shaped_.values[launch.offsets[use.offset]] + shift);
  }
  if (!is_given) substitute.reset();
  return is_given;
}

Address Run::address_of(const Transfer& transfer) const {
  const Address port =
      bindings_.substitutes[transfer.port].value_or(home_of(executable_.ports[transfer.port]));
  return {port.buffer, port.offset + shaped_[transfer.offset]};
}

Address Run::home_of(const Port& port) const {
  return {workspace_.arena(port.arena), shaped_[port.arena_offset]};
}

bool Run::is_in_place(const Transfer& transfer) const {
  return transfer.owns_port && bindings_.substitutes[transfer.port];
}

RunResult Run::launch_all() {
  const std::span launches = executable_.launches;
  for (size_t index = 0; index < launches.size();) {
    const std::optional<size_t> end = launch_from(index);
    if (!end) return refused(launches[index]);
    const std::span queued = launches.subspan(index, *end - index);
    index = *end;
    if (std::ranges::none_of(queued, &Launch::is_awaited)) continue;
    if (await() != RunResult::complete) return RunResult::needs_recompiling;
    check_interrupt();
  }
  return RunResult::complete;
}

std::optional<size_t> Run::launch_from(size_t index) {
  if (!is_timed_) {  // Only a launch of its own can be timed.
    if (const auto end = launch_chain(index)) return end;
    if (const auto end = replay(index)) return end;
  }
  BoundKernel& kernel = bindings_.kernels[index];
  if (!kernel.is_ready()) bindings_.recordings.forget(index);
  if (!launch_in_slices(executable_.launches[index], kernel.ready_kernel())) return std::nullopt;
  return index + 1;
}

std::optional<size_t> Run::launch_chain(size_t first) {
  const auto chain = std::ranges::find(executable_.chains, first, &Chain::first_launch);
  if (chain == executable_.chains.end()) return std::nullopt;
  BoundChain& bound = bindings_.chains[chain - executable_.chains.begin()];
  const std::optional<Grid> grid = bound.launch(commands_, bindings_.kernels, shaped_.values);
  if (!grid) return std::nullopt;
  workspace_.expected_checksum() += checksum_of(*grid);
  return chain->end_launch();
}

std::optional<size_t> Run::replay(size_t first) {
  if (!executable_.uses_command_buffers || is_new_shape_) return std::nullopt;
  const Recordings::Recording* recording = bindings_.recordings.find_or_record(
      first, shaped_, bindings_.kernels, context_.api(), workspace_.queue(false));
  if (recording == nullptr || !commands_.replay(recording->buffer.get())) return std::nullopt;
  workspace_.expected_checksum() += recording->checksum;
  commands_.flush();
  return recording->end_launch;
}

bool Run::launch_in_slices(const Launch& launch, cl_kernel kernel) {
  Grid grid = launch.grid(shaped_.values);
  const size_t items = grid.global[0];
  const size_t slice = std::min(items / launch.work_items, launch.max_groups) * launch.work_items;
  if (is_timed_) events_.emplace_back();
  for (size_t& first = grid.offset[0]; first < items; first += slice) {
    grid.global[0] = std::min(slice, items - first);
    Event* event = is_timed_ ? &events_.back().emplace_back() : nullptr;
    if (!commands_.launch(kernel, grid, event)) return false;
    workspace_.expected_checksum() += checksum_of(grid);
    if (slice < items || ++unflushed_launches_ == executable_.launches_between_flushes) {
      commands_.flush();
      unflushed_launches_ = 0;
    }
  }
  return true;
}

RunResult Run::refused(const Launch& launch) {
  if (!executable_.on_refusal || !executable_.on_refusal(launch.work_items)) {
    check(CL_INVALID_WORK_GROUP_SIZE, "clEnqueueNDRangeKernel");
  }
  clear_status();
  return RunResult::needs_recompiling;
}

void Run::download(const Transfer& output, Tensor& tensor) {
  const size_t bytes = shaped_[output.bytes];
  if (is_in_place(output)) {
    if (!tensor.is_on_device() && executable_.uses_host_memory_in_place) {
      commands_.publish(address_of(output).buffer, bytes);
    }
  } else if (tensor.is_on_device()) {
    commands_.copy(address_of(output), {buffer_of(tensor)}, bytes);
  } else if (follows_status(output, tensor)) {
    const size_t offset = shaped_[output.staging_offset];
    status_read_bytes_ = std::max(status_read_bytes_, offset + bytes);
    staged_outputs_.emplace_back(&tensor, std::span(staging() + offset, bytes));
  } else if (std::byte* staged = staging_for(output, tensor)) {
    commands_.read(address_of(output), staged, bytes);
    staged_outputs_.emplace_back(&tensor, std::span(staged, bytes));
  } else {
    commands_.read(address_of(output), tensor.data(), bytes);
  }
}

bool Run::follows_status(const Transfer& output, const Tensor& tensor) const {
  if (!output.is_in_front || bindings_.substitutes[output.port]) return false;
  const size_t needless_copy = context_.is_pinned(tensor.data()) ? shaped_[output.bytes] : 0;
  return shaped_[output.staging_offset] + needless_copy <= status_read_bytes_ + kBytesPerTransfer;
}

RunResult Run::await() {
  const Status status = read_status();
  const bool is_complete = status.checksum == workspace_.expected_checksum();
  if (is_complete && status.launch == 0 && status.overflow == 0) return RunResult::complete;
  clear_status();
  if (!is_complete) {
    fail(ErrorCode::device, "OpenCL's driver has killed or skipped a kernel without a word");
  }
  if (status.overflow != 0 && executable_.on_overflow) {
    executable_.on_overflow(INT_MAX - status.overflow - 1);
    return RunResult::needs_recompiling;
  }
  if (status.launch != 0 && executable_.fails_on_bad_data) fail_on_bad_data(status);
  return RunResult::complete;
}

void Run::unstage() {
  for (const auto& [tensor, staged] : staged_outputs_) {
    copy_bytes(tensor->data(), staged.data(), staged.size());
  }
}

void Run::read_times(std::span<backend::Interval> times) const {
  for (size_t index = 0; index < events_.size(); ++index) {
    const Api& api = context_.api();
    const cl_ulong origin = nanoseconds_at(api, events_[0][0], CL_PROFILING_COMMAND_START);
    const auto since_origin = [&](const Event& event, cl_profiling_info moment) {
      return static_cast<double>(nanoseconds_at(api, event, moment) - origin) * 1e-6;
    };
    times[index] = {since_origin(events_[index].front(), CL_PROFILING_COMMAND_START),
                    since_origin(events_[index].back(), CL_PROFILING_COMMAND_END)};
  }
}

Status Run::read_status() {
  void* place = executable_.shares_host_memory ? static_cast<void*>(&status_) : staging();
  commands_.read({workspace_.arena()}, place, status_read_bytes_);
  commands_.wait();
  return *static_cast<const Status*>(place);
}

void Run::clear_status() {
  status_ = {};
  commands_.write({workspace_.arena()}, &status_, sizeof(Status));
  commands_.wait();
  workspace_.expected_checksum() = 0;
}

// In the words of the reference kernels.
void Run::fail_on_bad_data(const Status& status) const {
  try {
    if (status.axis_size == Status::kZeroDivisor) eval::fail_division_by_zero();
    eval::checked_index(status.index, status.axis_size);
  } catch (const Error& error) {
    throw executable_.launches[status.launch - 1].origin->blame(error);
  }
}

cl_mem Run::import(const Transfer& transfer, const Tensor& tensor, cl_mem_flags access) {
  if (!executable_.uses_host_memory_in_place) {
    // Another transfer would copy from the buffer, which Arm's extension forbids.
    const bool may_share =
        executable_.shares_host_memory && executable_.ports[transfer.port].transfers == 1;
    return may_share ? context_.shared_at(tensor.data()) : nullptr;
  }
  if (tensor.byte_size() < kMinImportedBytes ||
      reinterpret_cast<std::uintptr_t>(tensor.data()) % kImportAlignment != 0) {
    return nullptr;
  }
  return imports_.emplace_back(context_.import(tensor.data(), tensor.byte_size(), access)).get();
}

std::byte* Run::staging_for(const Transfer& transfer, const Tensor& tensor) {
  if (executable_.shares_host_memory || context_.is_pinned(tensor.data())) return nullptr;
  // Reading the Status may overwrite this place with the arena's bytes, which are stale.
  if (transfer.is_in_front && bindings_.substitutes[transfer.port]) return nullptr;
  return staging() + shaped_[transfer.staging_offset];
}

}  // namespace treadle::opencl
