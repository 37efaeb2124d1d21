// Building kernels, each distinct one once, and keeping their binaries in the cache.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backend/opencl/codegen/source.h"
#include "backend/opencl/driver/context.h"
#include "cache/cache.h"

namespace treadle::opencl {

using ProgramPointer = std::shared_ptr<const Handle<cl_program>>;

/// What to do about a kernel that the driver will not build.
enum class OnFailure : std::uint8_t { fail, leave_out };

class ProgramCache {
 public:
  ProgramCache(const Context& context, const DeviceInfo& device, CachePointer cache);

  /// For each source, a built program that holds it, or null. New ones are built in parallel.
  std::vector<ProgramPointer> build(std::span<const Buildable> sources, OnFailure on_failure);

  /// Whether programs have been built whose binaries the cache still lacks, and putting them there.
  bool has_unsaved() const { return !unsaved_.empty(); }
  void save();

 private:
  /// Texts by the keys of their kernels.
  using Texts = std::map<Hash, std::string>;

  struct Unsaved {
    ProgramPointer program;
    Hash key;
    std::vector<Hash> kernel_keys;
  };

  void load_cached(Texts& missing);
  void build_new(const Texts& missing, OnFailure on_failure);
  Unsaved build_together(std::span<const Texts::value_type* const> kernels) const;
  Hash cache_key(std::string_view text) const { return hash_of(text, identity_); }

  const Context& context_;
  std::string options_;
  Hash identity_;
  CachePointer cache_;
  std::map<Hash, ProgramPointer> programs_;
  std::vector<Unsaved> unsaved_;
};

}  // namespace treadle::opencl
