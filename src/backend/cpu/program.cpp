#include "backend/cpu/program.h"

#include <algorithm>

#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "core/symbolic/evaluator.h"
#include "platform/denormals.h"
#include "stopwatch.h"

namespace treadle::cpu {
namespace {

class CpuWorkspace final : public backend::Workspace {
 public:
  /// Where each buffer is in this run, by its id.
  std::span<std::byte* const> bind(const Listing& listing, const ShapeValues& shape,
                                   std::span<const Tensor> inputs,
                                   std::span<const Tensor> outputs) {
    const Frame sizes({}, shape);
    reserve(sizes[listing.arena_bytes]);
    buffers_.resize(listing.buffer_ids);
    for (const auto& [id, home, position, offset] : listing.buffers) {
      switch (home) {
        case Buffer::Home::arena: buffers_[id] = arena_.get() + sizes[offset]; break;
        case Buffer::Home::constant: buffers_[id] = buffer_of(*listing.constants[position]); break;
        case Buffer::Home::input: buffers_[id] = buffer_of(inputs[position]); break;
        case Buffer::Home::output: buffers_[id] = buffer_of(outputs[position]); break;
      }
    }
    return buffers_;
  }

 private:
  /// New pages are slow to touch, and cost nothing until then. So an arena that has to grow, as it
  /// does for a decoder's every token, takes room to spare.
  void reserve(size_t bytes) {
    if (bytes <= arena_bytes_) return;
    bytes = std::max(bytes, std::min(2 * arena_bytes_, memory_limit()));
    arena_.reset();
    arena_bytes_ = 0;
    arena_ = allocate_pages(bytes);
    arena_bytes_ = bytes;
  }

  std::shared_ptr<std::byte> arena_;
  size_t arena_bytes_ = 0;
  std::vector<std::byte*> buffers_;
};

/// What the Programs for all shapes share.
struct Code {
  Listing listing;
  SizeEvaluator evaluator;
  SizeIndices exports;
  ShapeFunctions functions;
};

class CpuProgram final : public backend::Program {
 public:
  CpuProgram(std::shared_ptr<const Code> code, const SizeValues& values, ThreadPool& pool)
      : code_(std::move(code)),
        listing_(code_->listing),
        shape_(code_->functions.evaluate(values_at(values, code_->exports))),
        pool_(&pool) {}

  backend::RunResult run(backend::Workspace& workspace, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs,
                         std::span<backend::Interval> times) const override {
    auto& own = dynamic_cast<CpuWorkspace&>(workspace);
    const Frame frame(own.bind(listing_, shape_, inputs, outputs), shape_);
    const ThreadPool::ActiveRun active;
    const Stopwatch stopwatch;
    for (size_t index = 0; index < listing_.ops.size(); ++index) {
      check_interrupt();
      if (!times.empty()) times[index].start = stopwatch.milliseconds();
      listing_.ops[index].run(frame, *pool_);
      if (!times.empty()) times[index].end = stopwatch.milliseconds();
    }
    for (const ParallelLoop& loop : listing_.output_copies) run_loop(loop, frame, *pool_);
    return backend::RunResult::complete;
  }

  const std::vector<backend::KernelInfo>& kernels() const override { return listing_.kernels; }
  size_t scratch_bytes() const override { return Frame({}, shape_)[listing_.arena_bytes]; }

  std::unique_ptr<backend::Program> reshape(IntegerSpan symbols) const override {
    return std::make_unique<CpuProgram>(code_, code_->evaluator.values(symbols), *pool_);
  }

 private:
  std::shared_ptr<const Code> code_;
  const Listing& listing_;
  ShapeValues shape_;
  ThreadPool* pool_;
};

}  // namespace

void CompiledOp::run(const Frame& frame, ThreadPool& pool) const {
  const DenormalMode mode(flushes_denormals);
  try {
    for (const ParallelLoop& loop : loops) run_loop(loop, frame, pool);
  } catch (const Error& error) {
    throw origin->blame(error);
  }
}

std::unique_ptr<backend::Program> make_program(Listing listing, const ShapeEnv* env,
                                               ShapeFunctions functions, ThreadPool& pool) {
  const auto code = std::make_shared<Code>(Code{std::move(listing), {}, {}, std::move(functions)});
  if (env != nullptr) code->exports = code->evaluator.add(env->exports());
  return std::make_unique<CpuProgram>(code, code->evaluator.hints(), pool);
}

std::unique_ptr<backend::Workspace> make_workspace() { return std::make_unique<CpuWorkspace>(); }

}  // namespace treadle::cpu
