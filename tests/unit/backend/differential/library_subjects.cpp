// A backend from outside. It gets the nodes that it claims, and `reference` the others.
#include <cstdlib>

#include "backend/differential/subjects.h"
#include "backend/external/library.h"
#include "backend/registry.h"
#include "core/memory/device_memory.h"
#include "partition/partitions.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

/// The subject, and then `reference`.
using BackendPair = std::array<std::shared_ptr<backend::Backend>, 2>;

/// As the executor does, it asks again about each partition.
std::vector<runtime::Partition> claimed_partitions(const backend::Backend& subject,
                                                   const ir::Graph& graph) {
  runtime::Assignment assignment(graph.nodes.size());
  while (true) {
    std::vector<runtime::Partition> partitions = runtime::cut_into_partitions(graph, assignment);
    const runtime::Assignment before = assignment;
    for (const runtime::Partition& partition : partitions) {
      if (partition.backend != 0) continue;
      for (const auto& refusal : subject.refusals(partition.graph)) {
        assignment[partition.nodes[refusal.first]] = 1;
      }
    }
    if (assignment == before) return partitions;
  }
}

class SharedProgram final : public backend::Program {
 public:
  SharedProgram(const BackendPair& backends, const ir::Graph& graph)
      : graph_(graph), partitions_(claimed_partitions(*backends[0], graph)) {
    for (const runtime::Partition& partition : partitions_) {
      programs_.push_back(backends.at(partition.backend)->compile(partition.graph));
    }
  }

  backend::RunResult run(backend::Workspace& workspace, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs,
                         std::span<backend::Interval> /*times*/) const override {
    std::map<ir::ValueId, Tensor> values;
    for (size_t index = 0; index < inputs.size(); ++index) {
      values[graph_.inputs[index]] = inputs[index];
    }
    for (size_t step = 0; step < partitions_.size(); ++step) {
      const runtime::Partition& partition = partitions_[step];
      std::vector<Tensor> arguments;
      for (const ir::ValueId input : partition.inputs) arguments.push_back(values.at(input));
      const auto results = test::run(*programs_[step], workspace, partition.graph, arguments);
      for (size_t index = 0; index < results.size(); ++index) {
        values[partition.outputs[index]] = results[index];
      }
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      copy_elements(values.at(graph_.outputs[index]), outputs[index]);
    }
    return backend::RunResult::complete;
  }

  const std::vector<backend::KernelInfo>& kernels() const override { return no_kernels_; }
  size_t scratch_bytes() const override { return 0; }

 private:
  ir::Graph graph_;
  std::vector<runtime::Partition> partitions_;
  std::vector<std::unique_ptr<backend::Program>> programs_;
  std::vector<backend::KernelInfo> no_kernels_;
};

class SharingBackend final : public backend::Backend {
 public:
  explicit SharingBackend(const Options& options)
      : backends_{backend::create_backends(options)[0].backend, backend::create_oracle()} {}

  const Device& device() const override { return backends_[0]->device(); }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    return std::make_unique<SharedProgram>(backends_, graph);
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return backends_[0]->make_workspace();
  }

 private:
  BackendPair backends_;
};

}  // namespace

std::vector<Subject> library_subjects() {
  const char* path = std::getenv("TREADLE_TEST_BACKEND");
  if (path == nullptr) return {};
  std::vector<Subject> subjects;
  for (const Device& device : external::load_library(path).devices()) {
    const Options options{.backends = {device.id}, .cache = false, .backend_libraries = {path}};
    subjects.push_back({"library_" + std::to_string(subjects.size()),
                        [=] { return std::make_unique<SharingBackend>(options); }});
  }
  return subjects;
}

}  // namespace treadle::test
