// An initializer that a run may override.
//
// Many exporters list all weights as inputs. treadle compiles them as constants, which is far
// quicker, and so each run must check that the host has passed the default itself.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "onnxruntime/graph.h"

namespace treadle::plugins::ort {

class DefaultInput {
 public:
  /// `index` is among the inputs of the fused node.
  DefaultInput(std::size_t index, const HostTensor& initial);

  bool is_overridden(const OrtKernelContext* context);

 private:
  using Digest = std::pair<std::uint64_t, std::uint64_t>;

  static Digest digest_of(const HostTensor& tensor);

  std::size_t index_;
  Digest digest_;

  /// Where the host had the elements at first. Once a run has found them there too, that memory is
  /// known to be the host's own, and need not be read again.
  const void* address_;
  std::atomic<bool> is_address_trusted_ = false;
};

}  // namespace treadle::plugins::ort
