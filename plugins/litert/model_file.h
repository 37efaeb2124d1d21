// The file that the host has loaded, for the little that its Contexts do not tell.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "litert/host_api.h"

namespace treadle::plugins::litert {

class ModelFile {
 public:
  /// It is found through a constant. A subgraph may have none, or may not come from a file at all.
  static std::optional<ModelFile> behind(const host::Context& context);

  std::size_t subgraph_count() const;
  std::vector<int> inputs(int subgraph) const;
  std::vector<int> outputs(int subgraph) const;

 private:
  explicit ModelFile(const void* bytes) : bytes_(bytes) {}

  const void* bytes_;
};

}  // namespace treadle::plugins::litert
