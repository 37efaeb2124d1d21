#include "backend/opencl/opencl_backend.h"

#include "backend/opencl/compiler.h"
#include "backend/opencl/generate/generate.h"

namespace treadle::opencl {
namespace {

class OpenClBackend final : public backend::Backend {
 public:
  explicit OpenClBackend(const DeviceInfo& device)
      : device_(device.description),
        context_(Context::of(device)),
        compiler_(*context_, device.traits) {}

  const Device& device() const override { return device_; }

  std::optional<std::string> refusal(const ir::Graph& graph, const ir::Node& node) const override {
    return opencl::refusal(graph, node, compiler_.traits());
  }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    return std::make_unique<Program>(*context_, compiler_.compile(graph));
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return std::make_unique<Workspace>(context_);
  }

 private:
  Device device_;
  std::shared_ptr<const Context> context_;
  Compiler compiler_;
};

}  // namespace

std::unique_ptr<backend::Backend> create_backend(const DeviceInfo& device) {
  return std::make_unique<OpenClBackend>(device);
}

}  // namespace treadle::opencl
