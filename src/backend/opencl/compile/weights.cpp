#include "backend/opencl/compile/weights.h"

#include "backend/common/parallel.h"
#include "backend/opencl/driver/memory.h"

namespace treadle::opencl {
namespace {

/// Every device can allocate this much at once.
constexpr size_t kMaxSharedBytes = size_t{128} << 20U;

/// Below this, starting threads takes longer than loading.
constexpr size_t kMinBytesForThreads = size_t{1} << 18U;

Hash key_of(const Location& location) {
  const Hash key = location.weights->key;
  return location.is_image ? hash_of("image", key) : key;
}

}  // namespace

std::vector<ResidentPointer> Weights::upload(std::span<const Location* const> locations) {
  std::vector<ResidentPointer> residents;
  std::map<Hash, ResidentPointer> found;
  Missing missing;
  size_t bytes = 0;
  for (const Location* location : locations) {
    ResidentPointer& resident = found[key_of(*location)];
    if (!resident) resident = residents_.find(key_of(*location));
    if (!resident) {
      resident = missing.emplace_back(location, std::make_shared<Resident>()).second;
      bytes += location->weights->type.byte_size();
    }
    residents.push_back(resident);
  }
  allocate(missing);
  const auto load = [&](size_t index) { fill(*missing[index].first, *missing[index].second); };
  if (bytes >= kMinBytesForThreads) {
    in_parallel(missing.size(), load);
  } else {
    for (size_t index = 0; index < missing.size(); ++index) load(index);
  }
  for (const auto& [location, resident] : missing) residents_.insert(key_of(*location), resident);
  return residents;
}

void Weights::allocate(const Missing& missing) const {
  std::vector<Resident*> sharers;
  size_t total = 0;
  const auto close = [&] {
    if (sharers.empty()) return;
    const auto buffer =
        std::make_shared<Buffer>(context_.allocate(std::exchange(total, 0), CL_MEM_READ_ONLY));
    for (Resident* resident : std::exchange(sharers, {})) resident->buffer = buffer;
  };
  for (const auto& [location, resident] : missing) {
    if (location->is_image) continue;
    const size_t bytes = round_up(location->weights->type.byte_size(), kTensorAlignment);
    if (total + bytes > kMaxSharedBytes) close();
    resident->offset = std::exchange(total, total + bytes);
    sharers.push_back(resident.get());
  }
  close();
}

void Weights::fill(const Location& location, Resident& resident) const {
  const Tensor tensor = location.weights->load();
  if (location.is_image) {
    resident.buffer = std::make_shared<Buffer>(context_.upload_image(tensor));
  } else {
    context_.write({resident.buffer->get(), resident.offset}, tensor.data(), tensor.byte_size());
  }
}

}  // namespace treadle::opencl
