// Reads the numbers of a tensor from text, as `treadle execute-network` does.
#include <cstdint>
#include <stdexcept>

#include "formats/text_tensor.h"
#include "tensors/elements.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kTypeCount = static_cast<std::size_t>(treadle::DataType::boolean) + 1;
  try {
    const auto count = size % 5 == 0 ? std::optional<std::size_t>(4) : std::nullopt;
    const std::vector<double> numbers =
        treadle::cli::parse_text_tensor({reinterpret_cast<const char*>(data), size}, "x", count);
    treadle::cli::make_tensor(static_cast<treadle::DataType>(size % kTypeCount),
                              {std::ssize(numbers)}, numbers);
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
