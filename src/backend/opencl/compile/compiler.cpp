#include "backend/opencl/compile/compiler.h"

#include <algorithm>
#include <bit>

#include "backend/common/work.h"
#include "backend/opencl/codegen/variants.h"
#include "backend/opencl/compile/rules.h"
#include "ir/symbolic_graph.h"

namespace treadle::opencl {
namespace {

/// A compute unit does about this much in 10 ms on a large GPU, and in 100 ms on a small one.
constexpr double kOperationsBetweenWaits = 2e9;

Hash sizes_of(const ir::Graph& graph, const FusedOp& fused_op) {
  std::string shapes;
  for (const backend::Group* group : fused_op.groups) {
    for (const backend::Access& input : group->inputs) shapes += to_string(input.view.shape);
    shapes += to_string(graph.shape(group->outputs[0]));
  }
  return hash_of(shapes);
}

/// That of the group with the most arithmetic comes first.
std::vector<size_t> nodes_of(const ir::Graph& graph, const FusedOp& fused_op,
                             const Storage& storage) {
  std::vector<const backend::Group*> groups = fused_op.groups;
  std::ranges::stable_sort(groups, std::greater{}, [&](const backend::Group* group) {
    return backend::work_of(graph, graph.nodes[group->nodes[0]]).operations;
  });
  for (const backend::Group* group : fused_op.groups) {
    const backend::Group* map = storage.map_after(group->outputs[0]);
    if (map != nullptr && std::ranges::count(groups, map) == 0) groups.push_back(map);
  }
  std::vector<size_t> nodes;
  for (const backend::Group* group : groups)
    nodes.insert(nodes.end(), group->nodes.begin(), group->nodes.end());
  return nodes;
}

Storage storage_for(const ir::Graph& graph, const backend::Settings& settings,
                    HalfPrecision& half_precision) {
  Storage storage(graph);
  storage.fast_math = settings.fast_math;
  if (settings.fp16) half_precision.narrow(graph, storage);
  return storage;
}

/// No driver that runs anything should refuse the kernels for these.
Traits modest(Traits traits) {
  constexpr int64_t kModestWorkItems = 64;
  traits.max_work_items = std::min(traits.max_work_items, kModestWorkItems);
  traits.has_fast_local_memory = traits.has_half_arithmetic = traits.has_tensor_cores = false;
  traits.dot_product = DotProduct::none;
  traits.subgroups = Subgroups::none;
  traits.can_fix_subgroups = false;
  traits.max_image_side = traits.max_image_buffer_pixels = 0;
  traits.max_chain_buffers = 0;
  return traits;
}

}  // namespace

class Compiler::Compilation {
 public:
  Compilation(Compiler& compiler, const ir::Graph& graph, Scope scope, const Traits& traits)
      : compiler_(compiler),
        graph_(graph),
        scope_(scope),
        hinted_(at_hints(graph)),
        traits_(traits),
        generation_(compiler.half_precision_.generation()),
        schedule_(backend::fuse(graph, fusion_rules())),
        storage_(storage_for(graph, compiler.settings_, compiler.half_precision_)) {
    fused_ops_ = plan_fused_ops(graph, schedule_, traits_, storage_);
    std::map<Site, size_t> earlier;
    for (const FusedOp& fused_op : fused_ops_) {
      const ir::Node& main = graph.nodes[fused_op.groups[0]->nodes[0]];
      const Site site = {main.origin.get(), scope, main.op.index()};
      histories_.push_back(&compiler.histories_[{site, earlier[site]++}]);
    }
  }

  bool is_current() const {
    return generation_ == compiler_.half_precision_.generation() &&
           traits_.max_work_items <= compiler_.max_work_items_;
  }

  std::optional<Executable> run(OnFailure on_failure) {
    const Listing listing = write_listing(choose_variants());
    std::optional<Executable> executable =
        std::move(compiler_.linker_.link({&listing, 1}, traits_, on_failure)[0]);
    if (executable) describe_launches(listing, *executable);
    return executable;
  }

 private:
  Task task_for(const FusedOp& fused_op, const Variant& variant = {},
                size_t first_launch = 0) const {
    return {graph_, *fused_op.groups[0], traits_, storage_, variant, first_launch};
  }

  Kernels kernels_for(const FusedOp& fused_op, const Variant& variant,
                      size_t first_launch = 0) const {
    const backend::Work work = backend::work_of(hinted_, nodes_of(hinted_, fused_op, storage_));
    Kernels kernels = generate(fused_op, task_for(fused_op, variant, first_launch));
    for (Kernel& kernel : kernels) {
      kernel.operations =
          std::max(kernel.operations, work.operations + kOperationsPerByte * work.bytes);
    }
    return kernels;
  }

  TuningProblem problem_for(const FusedOp& fused_op, Candidates candidates) const {
    TuningProblem problem{
        std::move(candidates),
        plain_variant(traits_),
        [this, &fused_op](const Variant& variant) { return kernels_for(fused_op, variant); },
        {}};
    for (const backend::Group* group : fused_op.storing_groups()) {
      problem.outputs.push_back(storage_.home_of(group->outputs[0]));
    }
    problem.is_sensitive = std::ranges::any_of(fused_op.groups, [&](const backend::Group* group) {
      const Task task = task_for(fused_op).with(*group);
      return group->anchor != nullptr && is_float(task.result_dtype()) &&
             task.is_directly_sensitive();
    });
    return problem;
  }

  /// A fused op whose sizes vary is not tuned: its next shape would soon void the outcome.
  std::vector<Variant> choose_variants() {
    std::vector<TuningProblem> problems;
    for (size_t index = 0; index < fused_ops_.size(); ++index) {
      const FusedOp& fused_op = fused_ops_[index];
      Candidates candidates = candidates_for(fused_op, task_for(fused_op));
      if (compiler_.device_.filter_variants) compiler_.device_.filter_variants(candidates);
      if (histories_[index]->varies(sizes_of(graph_, fused_op))) {
        candidates = {{histories_[index]->familiar_variant(candidates)}};
      }
      problems.push_back(problem_for(fused_op, std::move(candidates)));
    }
    return compiler_.tuner_.decide(problems);
  }

  Listing write_listing(const std::vector<Variant>& variants) {
    Listing listing{.may_join_launches = scope_ == Scope::partition};
    size_t launches = 0;
    for (size_t index = 0; index < fused_ops_.size(); ++index) {
      const FusedOp& fused_op = fused_ops_[index];
      Kernels& kernels =
          listing.fused_ops.emplace_back(kernels_for(fused_op, variants[index], launches));
      histories_[index]->record(variants[index], kernels);
      launches += kernels.size();
    }
    for (const ir::ValueId input : graph_.inputs) {
      listing.inputs.push_back(
          {locate(graph_, storage_, {input, {}}), graph_.type(input).byte_size()});
    }
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
      listing.outputs.push_back({locate(graph_, storage_, schedule_.outputs[index]),
                                 graph_.type(graph_.outputs[index]).byte_size()});
    }
    return listing;
  }

  void describe_launches(const Listing& listing, Executable& executable) const {
    std::vector<std::vector<ir::OriginPointer>> writers;
    double operations = 0;
    for (size_t index = 0; index < fused_ops_.size(); ++index) {
      const FusedOp& fused_op = fused_ops_[index];
      const std::vector<size_t> nodes = nodes_of(hinted_, fused_op, storage_);
      ir::OriginPointer blamed = graph_.nodes[nodes[0]].origin;
      std::vector<ir::OriginPointer> origins;
      bool is_widened = false;
      for (const backend::Group* group : fused_op.groups) {
        origins.push_back(graph_.nodes[graph_.values[group->outputs[0]].producer].origin);
        if (group->anchor_as<ir::Update>() != nullptr) blamed = group->anchor->origin;
        is_widened = is_widened || storage_.widened.contains(storage_.home_of(group->outputs[0]));
        operations += backend::work_of(hinted_, hinted_.nodes[group->nodes[0]]).operations;
      }
      if (is_widened) executable.kernels[writers.size()].method += ", float32 after an overflow";
      for (size_t part = 0; part < listing.fused_ops[index].size(); ++part) {
        executable.launches[writers.size()].origin = blamed;
        executable.kernels[writers.size()].nodes = nodes;
        executable.kernels[writers.size()].continues = part > 0;
        writers.push_back(origins);
      }
      if (operations > kOperationsBetweenWaits * static_cast<double>(traits_.compute_units) &&
          index + 1 < fused_ops_.size()) {
        executable.launches[writers.size() - 1].is_awaited = true;
        operations = 0;
      }
    }
    if (!compiler_.settings_.fp16) return;
    executable.on_overflow = [&half = compiler_.half_precision_, writers = std::move(writers),
                              generation = generation_](size_t launch) {
      half.note_overflow(writers[launch], generation);
    };
  }

  Compiler& compiler_;
  const ir::Graph& graph_;
  Scope scope_;
  ir::Graph hinted_;  ///< For estimates.
  Traits traits_;
  size_t generation_;
  backend::Schedule schedule_;
  Storage storage_;
  std::vector<FusedOp> fused_ops_;
  std::vector<History*> histories_;
};

Executable Compiler::compile(const ir::Graph& graph, Scope scope) {
  bool has_failed_to_build = false;
  while (true) {
    Traits traits = has_failed_to_build ? modest(device_.traits) : device_.traits;
    traits.max_work_items = std::min<int64_t>(traits.max_work_items, max_work_items_);
    const bool may_fail = device_.hides_faults && !has_failed_to_build;
    Compilation compilation(*this, graph, scope, traits);
    std::optional<Executable> executable =
        compilation.run(may_fail ? OnFailure::leave_out : OnFailure::fail);
    if (!executable) {
      has_failed_to_build = true;
      continue;
    }
    if (!traits.architecture->understates_kernel_limits) heed_kernel_limits(*executable);
    if (!compilation.is_current()) continue;
    for (backend::KernelInfo& kernel : executable->kernels) {
      if (has_failed_to_build) kernel.method += ", modest after a failed build";
    }
    executable->on_refusal = [this](size_t work_items) {
      limit_work_items(work_items - 1);
      return work_items > 1;
    };
    return *std::move(executable);
  }
}

/// A kernel's own limit falls as it takes more registers.
void Compiler::heed_kernel_limits(const Executable& executable) {
  for (const Launch& launch : executable.launches) {
    const Handle<cl_kernel> kernel = context_.make_kernel(launch.program->get(), launch.name);
    const size_t limit = context_.work_group_limit(kernel.get());
    if (limit > 0 && limit < launch.work_items) limit_work_items(limit);
  }
}

void Compiler::limit_work_items(size_t most) {
  const auto limit = static_cast<int64_t>(std::bit_floor(std::max<size_t>(most, 1)));
  int64_t present = max_work_items_;
  while (limit < present && !max_work_items_.compare_exchange_weak(present, limit)) {
  }
}

std::vector<Candidates> candidates_of(const ir::Graph& graph, const Traits& traits,
                                      const backend::Settings& settings) {
  const backend::Schedule schedule = backend::fuse(graph, fusion_rules());
  HalfPrecision half_precision;
  Storage storage = storage_for(graph, settings, half_precision);
  std::vector<Candidates> lists;
  for (const FusedOp& fused_op : plan_fused_ops(graph, schedule, traits, storage)) {
    lists.push_back(candidates_for(fused_op, {graph, *fused_op.groups[0], traits, storage}));
  }
  return lists;
}

int64_t Compiler::steps_between_waits(const ir::Graph& body) const {
  constexpr double kMaxSteps = 256;
  const double operations =
      kOperationsBetweenWaits * static_cast<double>(device_.traits.compute_units);
  return static_cast<int64_t>(
      std::clamp(operations / (backend::operations_of(at_hints(body)) + 1), 1.0, kMaxSteps));
}

}  // namespace treadle::opencl
