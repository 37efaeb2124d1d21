#include "backend/opencl/compile/linker.h"

#include <algorithm>
#include <map>
#include <set>

#include "backend/opencl/compile/arena_plan.h"
#include "backend/opencl/compile/fusion/chains.h"
#include "backend/opencl/driver/memory.h"
#include "backend/opencl/execute/bound_kernel.h"
#include "core/run_control.h"

namespace treadle::opencl {
namespace {

using Kind = Location::Kind;

bool writes(const Kernel& kernel, const Location& read) {
  bool is_found = false;
  kernel.for_each_location([&](const Location& location, bool is_written) {
    is_found |= is_written && location.kind == Kind::value && location.value == read.value;
  });
  return is_found;
}

KernelSource::Base base_kind(const Location& location, bool is_written) {
  using enum KernelSource::Base;
  if (location.is_image) return location.weights ? image : image_buffer;
  return is_written ? written : read;
}

size_t max_groups_of(const Kernel& kernel, const Traits& traits) {
  const double slices =
      kernel.operations * traits.operation_nanoseconds / traits.max_launch_nanoseconds;
  const double groups = static_cast<double>(kernel.groups[0].hint()) / slices;
  return groups < kMaxElements ? static_cast<size_t>(std::max(groups, 1.0)) : SIZE_MAX;
}

/// One listing's Executable, but for its programs.
class ExecutableBuilder {
 public:
  /// Takes the places of its constants off the front of `weights`, and appends its kernels'
  /// sources.
  ExecutableBuilder(const Listing& listing, const Traits& traits,
                    std::span<const ResidentPointer>& weights, std::vector<KernelSource>& sources)
      : traits_(traits),
        arenas_(listing, traits),
        weights_(weights),
        staging_bytes_(arenas_.front_bytes()) {
    const Architecture& architecture = *traits.architecture;
    executable_.shares_host_memory = traits.shares_host_memory;
    executable_.uses_host_memory_in_place =
        traits.shares_host_memory && architecture.uses_host_memory_in_place;
    executable_.launches_between_flushes = architecture.launches_between_flushes;
    for (const Size size : arenas_.sizes()) executable_.arena_bytes.push_back(index_of(size));
    for (const auto& input : listing.inputs)
      executable_.inputs.push_back(add_transfer(input, false));
    for (const auto& output : listing.outputs) {
      executable_.outputs.push_back(
          add_transfer(output, arenas_.is_in_front(output.location.value)));
    }
    executable_.staging_bytes = index_of(staging_bytes_);
    for (size_t fused_op = 0; fused_op < listing.fused_ops.size(); ++fused_op) {
      for (const Kernel& kernel : listing.fused_ops[fused_op])
        sources.push_back(add_launch(kernel, fused_op));
    }
  }

  Executable take() && { return std::move(executable_); }

 private:
  /// Locations that agree in this share a base: a buffer of weights, an arena, a port, and the
  /// direction.
  using BaseKey = std::tuple<const Buffer*, size_t, size_t, KernelSource::Base>;

  SizeIndex index_of(Size size) { return executable_.sizes.add(size); }

  Transfer add_transfer(const Listing::Endpoint& endpoint, bool is_in_front) {
    const auto& [location, bytes] = endpoint;
    const auto [port, is_new] = ports_.try_emplace(location.value, ports_.size());
    const ArenaPlan::Place place = arenas_.place_of(location, 0);
    if (is_new) executable_.ports.push_back({place.arena, index_of(place.offset)});
    ++executable_.ports[port->second].transfers;
    const bool owns_port = bytes == location.extent && !arenas_.is_image(location.value) &&
                           owned_.insert(location.value).second;
    const SizeIndex staging_offset =
        index_of(is_in_front ? place.offset + location.byte_offset() : staging_bytes_);
    if (!is_in_front) staging_bytes_ += round_up(bytes, kTensorAlignment);
    return {port->second,    index_of(location.byte_offset()),
            index_of(bytes), owns_port,
            staging_offset,  is_in_front};
  }

  KernelSource add_launch(const Kernel& kernel, size_t fused_op) {
    const auto [x, y, z] = kernel.groups;
    Launch launch{.groups = {index_of(x), index_of(y), index_of(z)},
                  .work_items = kernel.work_items,
                  .max_groups = max_groups_of(kernel, traits_)};
    KernelSource source{&kernel};
    std::vector<BaseKey> keys;
    kernel.for_each_location([&](const Location& location, bool is_written) {
      // Bases are `restrict`, so what a kernel reads back must come through the one that wrote it.
      is_written = is_written || writes(kernel, location);
      const ArenaPlan::Place place = arenas_.place_of(location, fused_op);
      const ResidentPointer resident = location.weights ? take_resident() : nullptr;
      const auto port = location.kind == Kind::value ? ports_.find(location.value) : ports_.end();
      const size_t port_number = port == ports_.end() ? ir::kNone : port->second;
      const BaseKey key = {resident ? resident->buffer.get() : nullptr, place.arena, port_number,
                           base_kind(location, is_written)};
      const size_t base = std::ranges::find(keys, key) - keys.begin();
      if (base == keys.size()) {
        keys.push_back(key);
        source.bases.push_back(std::get<KernelSource::Base>(key));
        launch.bases.push_back({resident, place.arena, port_number});
        if (location.is_image && !resident) launch.bases.back().pixels = location.dtype;
      }
      if (port != ports_.end()) {
        executable_.ports[port->second].uses.push_back(
            {executable_.launches.size(), base, launch.offsets.size()});
      }
      source.base_of_location.push_back(base);
      const Size start = resident ? Size(static_cast<int64_t>(resident->offset)) : place.offset;
      launch.offsets.push_back(index_of(start + location.byte_offset()));
    });
    for (const SizeParameter& size : kernel.sizes) {
      if (size.is_argument) launch.sizes.push_back(index_of(size.value));
    }
    launch.name = kernel_name(kernel, source.key());
    launch.is_awaited = kernel.is_awaited;
    executable_.launches.push_back(std::move(launch));
    executable_.kernels.push_back({kernel.method, {}});
    return source;
  }

  ResidentPointer take_resident() {
    executable_.weights.push_back(weights_.front());
    weights_ = weights_.subspan(1);
    return executable_.weights.back();
  }

  const Traits& traits_;
  ArenaPlan arenas_;
  std::span<const ResidentPointer>& weights_;
  Executable executable_;
  Size staging_bytes_;
  std::map<ir::ValueId, size_t> ports_;
  std::set<ir::ValueId> owned_;
};

template <typename Source>
Buildable buildable(const Source& source) {
  return {source.key(), [source] { return source.text(); }};
}

std::vector<const Location*> constants_of(std::span<const Listing> listings) {
  std::vector<const Location*> constants;
  const auto add = [&](const Location& location, bool /*is_written*/) {
    if (location.weights) constants.push_back(&location);
  };
  for (const Listing& listing : listings) {
    for (const Kernels& fused_op : listing.fused_ops) {
      for (const Kernel& kernel : fused_op) kernel.for_each_location(add);
    }
  }
  return constants;
}

}  // namespace

std::vector<std::optional<Executable>> Linker::link(std::span<const Listing> listings,
                                                    const Traits& traits, OnFailure on_failure) {
  const std::vector<ResidentPointer> residents = weights_.upload(constants_of(listings));
  std::span<const ResidentPointer> weights = residents;
  std::vector<std::vector<KernelSource>> sources(listings.size());
  std::vector<Buildable> buildables;
  std::vector<std::optional<Executable>> executables;
  for (size_t index = 0; const Listing& listing : listings) {
    std::vector<KernelSource>& own = sources[index++];
    Executable executable = ExecutableBuilder(listing, traits, weights, own).take();
    for (const KernelSource& source : own) buildables.push_back(buildable(source));
    if (listing.may_join_launches) {
      executable.uses_command_buffers =
          traits.has_command_buffers && context_.api().command_buffers.are_all_there();
      for (const ChainSource& chain : add_chains(executable, own, traits)) {
        buildables.push_back(buildable(chain));
      }
    }
    executables.emplace_back(std::move(executable));
  }

  const std::vector<ProgramPointer> programs = program_cache_.build(buildables, on_failure);
  auto program = programs.begin();
  for (std::optional<Executable>& executable : executables) {
    bool is_complete = true;
    const auto take = [&](ProgramPointer& place) {
      place = *program++;
      is_complete = is_complete && place != nullptr;
    };
    for (Launch& launch : executable->launches) take(launch.program);
    for (Chain& chain : executable->chains) take(chain.program);
    if (!is_complete) executable.reset();
  }
  if (program_cache_.has_unsaved()) {
    for (const std::optional<Executable>& executable : executables) {
      if (executable && device_.description.kind == "cpu") rehearse(*executable);
    }
    program_cache_.save();
  }
  return executables;
}

/// PoCL finishes compiling a kernel when it is first launched, and only then has that in the
/// binary. Kernels check all indices that come from data, so any contents of the arena will do.
void Linker::rehearse(const Executable& executable) const {
  const SizeValues& sizes = executable.sizes.hints();
  std::vector<Buffer> arenas;
  for (const SizeIndex bytes : executable.arena_bytes) {
    arenas.push_back(context_.allocate(sizes[bytes]));
  }
  const Queue queue = context_.make_queue();
  Commands commands(context_.api(), queue.get());
  for (const Launch& launch : executable.launches) {
    BoundKernel kernel(context_, launch, sizes, arenas);
    if (commands.launch(kernel.ready_kernel(), launch.grid(sizes))) commands.wait();
    check_interrupt();
  }
}

}  // namespace treadle::opencl
