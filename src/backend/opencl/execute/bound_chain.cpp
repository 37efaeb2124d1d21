#include "backend/opencl/execute/bound_chain.h"

#include <algorithm>
#include <cstring>

namespace treadle::opencl {
namespace {

/// The start of chain.cl's Link. Its buffers and its words follow.
struct LinkHeader {
  cl_int finished_groups = 0;
  cl_int awaited_start = 0;
  cl_int awaited_groups = 0;
  cl_int kind = 0;
  cl_int first_ticket = 0;
  std::array<cl_int, 3> groups = {};
};

constexpr size_t kHeaderWords = sizeof(LinkHeader) / sizeof(cl_int);

enum : size_t { kStatusArgument, kTableArgument, kEarlierLaunchesArgument, kFirstBufferArgument };

/// Of its Table, which the links follow.
size_t index_words(const ChainLayout& layout) { return 1 + 2 * layout.links; }

size_t link_words(const ChainLayout& layout, size_t own_words) {
  return kHeaderWords + layout.max_bases + own_words;
}

}  // namespace

template <typename T>
void BoundChain::set_argument(size_t position, T value) {
  check(api_->clSetKernelArg(kernel_.get(), position, sizeof(T), &value), "clSetKernelArg");
}

BoundChain::BoundChain(const Context& context, const Executable& executable, const Chain& chain,
                       cl_mem status)
    : api_(&context.api()),
      chain_(&chain),
      launches_(std::span(executable.launches).subspan(chain.first_launch, chain.links.size())),
      kernel_(context.make_kernel(chain.program->get(), chain.name)),
      device_table_(context.allocate(
          sizeof(cl_int) *
          (index_words(chain.layout) +
           chain.layout.links * link_words(chain.layout, chain.layout.max_words)))) {
  set_argument(kStatusArgument, status);
  set_argument(kTableArgument, device_table_.get());
}

std::optional<Grid> BoundChain::launch(Commands& commands, std::span<const BoundKernel> kernels,
                                       const SizeValues& values) {
  kernels = kernels.subspan(chain_->first_launch, launches_.size());
  const size_t groups = fill_table(kernels, values);
  if (groups == 0 || groups > kChainGrowth * chain_->planned_groups) return std::nullopt;

  if (table_ != uploaded_table_) {
    uploaded_table_ = table_;
    launches_since_upload_ = 0;
    commands.write({device_table_.get()}, uploaded_table_.data(), std::span(table_).size_bytes());
  }
  set_argument(kEarlierLaunchesArgument, launches_since_upload_);
  set_buffers(kernels);
  const size_t work_items = chain_->layout.work_items;
  const Grid grid{{groups * work_items, 1, 1}, {work_items, 1, 1}};
  if (!commands.launch(kernel_.get(), grid)) return std::nullopt;
  ++launches_since_upload_;
  return grid;
}

// They are numbered in the order of their first use.
void BoundChain::set_buffers(std::span<const BoundKernel> kernels) {
  for (size_t link = 0, next = 0; link < kernels.size(); ++link) {
    for (size_t base = 0; const size_t buffer : chain_->links[link].buffers) {
      if (buffer == next) set_argument(kFirstBufferArgument + next++, kernels[link].bases()[base]);
      ++base;
    }
  }
}

size_t BoundChain::fill_table(std::span<const BoundKernel> kernels, const SizeValues& values) {
  const ChainLayout& layout = chain_->layout;
  size_t words = index_words(layout);
  for (const BoundKernel& kernel : kernels) words += link_words(layout, kernel.words().size());
  table_.resize(words);
  const std::span end_tickets = std::span(table_).subspan(1, layout.links);
  const std::span link_starts = std::span(table_).subspan(1 + layout.links, layout.links);
  size_t start = index_words(layout);
  LinkHeader header;
  size_t tickets = 0;
  for (size_t link = 0; link < layout.links; ++link) {
    cl_int* const row = &table_[start];
    link_starts[link] = static_cast<cl_int>(start);
    start += link_words(layout, kernels[link].words().size());
    size_t groups = 1;
    for (size_t axis = 0; const SizeIndex count : launches_[link].groups) {
      header.groups.at(axis++) = static_cast<cl_int>(values[count]);
      groups *= values[count];
    }
    header.kind = static_cast<cl_int>(chain_->links[link].kind);
    header.first_ticket = static_cast<cl_int>(tickets);
    std::memcpy(row, &header, sizeof(header));
    std::ranges::copy(chain_->links[link].buffers, row + kHeaderWords);
    std::ranges::copy(kernels[link].words(), row + kHeaderWords + layout.max_bases);
    end_tickets[link] = static_cast<cl_int>(tickets += groups);
    if (groups == 0) continue;
    header.awaited_start = link_starts[link];
    header.awaited_groups = static_cast<cl_int>(groups);
  }
  return tickets;
}

}  // namespace treadle::opencl
