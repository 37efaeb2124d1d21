#include "backend/opencl/compile/fusion/chains.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "backend/opencl/codegen/gemm/tiling.h"

namespace treadle::opencl {
namespace {

/// A link has the registers of the chain's most demanding one, so few of its work-groups share a
/// compute unit. A kernel with more than this for each is quicker alone, and the host keeps up.
constexpr size_t kMaxLinkGroupsPerUnit = 4;
constexpr double kMaxLinkOperationsPerUnit = 8e6;
constexpr size_t kMaxLinkWorkItems = 256;

/// A chain is built as one kernel, on one core. That pays only if its links repeat, as layers do.
/// Those that run only once were no quicker in a chain, on an H200.
constexpr size_t kMinLinksPerKind = 4;
constexpr size_t kMinLinks = 16;

class ChainBuilder {
 public:
  ChainBuilder(const Executable& executable, const Traits& traits, size_t first_launch)
      : executable_(executable),
        traits_(traits),
        chain_{.first_launch = first_launch},
        source_{.has_ptx = traits.has_tensor_cores} {}

  /// Of the launch after the last link.
  bool accepts(const KernelSource& source) const {
    const Kernel& kernel = *source.kernel;
    return kernel.can_be_link && is_short(kernel) && suits_barriers(kernel.work_items) &&
           std::ranges::max(source.bases) < KernelSource::Base::image &&
           buffers_.size() + source.bases.size() <= traits_.max_chain_buffers &&
           nanoseconds_ + nanoseconds_of(kernel) <= traits_.max_launch_nanoseconds / kChainGrowth;
  }

  void add(const KernelSource& source) {
    const Launch& launch = executable_.launches[chain_.end_launch()];
    const auto [kind, is_new] = kinds_.try_emplace(launch.name, kinds_.size());
    if (is_new) source_.kinds.push_back(&source);
    Chain::Link link{kind->second};
    for (const Base& base : launch.bases) {
      const Buffer* buffer = base.weights ? base.weights->buffer.get() : nullptr;
      link.buffers.push_back(
          buffers_.try_emplace({buffer, base.arena, base.port}, buffers_.size()).first->second);
    }
    chain_.links.push_back(std::move(link));
    chain_.planned_groups += groups_of(*source.kernel);
    nanoseconds_ += nanoseconds_of(*source.kernel);

    ChainLayout& layout = chain_.layout;
    layout = {chain_.links.size(), buffers_.size(), std::max(layout.work_items, launch.work_items),
              std::max(layout.max_bases, launch.bases.size()),
              std::max(layout.max_words, source.vectors() * KernelSource::kWordsPerVector)};
  }

  size_t end_launch() const { return chain_.end_launch(); }

  bool pays() const {
    return chain_.links.size() >= std::max(kMinLinks, kMinLinksPerKind * kinds_.size());
  }

  std::pair<Chain, ChainSource> take() && {
    source_.layout = chain_.layout;
    chain_.name = source_.name();
    return {std::move(chain_), std::move(source_)};
  }

 private:
  static size_t groups_of(const Kernel& kernel) {
    return kernel.groups[0].hint() * kernel.groups[1].hint() * kernel.groups[2].hint();
  }

  bool is_short(const Kernel& kernel) const {
    const auto units = static_cast<size_t>(traits_.compute_units);
    return !kernel.is_awaited && groups_of(kernel) <= kMaxLinkGroupsPerUnit * units &&
           kernel.operations <= kMaxLinkOperationsPerUnit * static_cast<double>(units);
  }

  double nanoseconds_of(const Kernel& kernel) const {
    return kernel.operations * traits_.operation_nanoseconds;
  }

  /// Only PTX has a barrier for a part of a work-group, and that counts whole warps.
  bool suits_barriers(size_t work_items) const {
    if (work_items > kMaxLinkWorkItems) return false;
    if (source_.has_ptx) return work_items % kWarp == 0;
    return chain_.links.empty() || work_items == chain_.layout.work_items;
  }

  const Executable& executable_;
  const Traits& traits_;
  Chain chain_;
  ChainSource source_;
  double nanoseconds_ = 0;
  std::map<std::string, size_t> kinds_;
  /// By what decides a base's buffer: that of weights, an arena, and a port.
  std::map<std::tuple<const Buffer*, size_t, size_t>, size_t> buffers_;
};

}  // namespace

std::vector<ChainSource> add_chains(Executable& executable, std::span<const KernelSource> sources,
                                    const Traits& traits) {
  std::vector<ChainSource> chain_sources;
  for (size_t first = 0; first < sources.size();) {
    ChainBuilder builder(executable, traits, first);
    for (const KernelSource& source : sources.subspan(first)) {
      if (!builder.accepts(source)) break;
      builder.add(source);
    }
    const size_t end = builder.end_launch();
    if (builder.pays()) {
      auto [chain, source] = std::move(builder).take();
      executable.chains.push_back(std::move(chain));
      chain_sources.push_back(std::move(source));
      for (size_t link = first; link < end; ++link) executable.kernels[link].method += ", chained";
    }
    first = std::max(end, first + 1);
  }
  return chain_sources;
}

}  // namespace treadle::opencl
