// Reads a .npy or a .npz file, as the tool does. What it reads must survive being written.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "formats/npy.h"
#include "formats/npz.h"

namespace {

std::vector<treadle::Tensor> arrays_in(std::string_view bytes) try {
  if (treadle::cli::is_npy(bytes)) return {treadle::cli::parse_npy(bytes)};
  std::vector<treadle::Tensor> tensors;
  for (const auto& array : treadle::cli::parse_npz(bytes)) tensors.push_back(array.read());
  return tensors;
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const treadle::Tensor& tensor : arrays_in({reinterpret_cast<const char*>(data), size})) {
    const treadle::Tensor copy = treadle::cli::parse_npy(treadle::cli::serialize_npy(tensor));
    if (copy.shape() != tensor.shape() ||
        std::memcmp(copy.data(), tensor.data(), tensor.byte_size()) != 0) {
      std::abort();
    }
  }
  return 0;
}
