#include "formats/json_line.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "support/json.h"
#include "tensors/elements.h"

namespace treadle::cli {
namespace {

std::string quote(const std::string& text) { return to_text(Json(text)); }

/// The fewest digits that read back as the same value. JSON has no NaN and no infinity.
std::string number(double value, DataType dtype) {
  if (!std::isfinite(value)) return "null";
  const bool is_single = dtype == DataType::float32 || dtype == DataType::float16;
  return is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

std::string entry(const Tensor& tensor, std::size_t index) {
  const DataType dtype = tensor.dtype();
  if (dtype == DataType::boolean) return element(tensor, index) != 0 ? "true" : "false";
  return is_float(dtype) ? number(element(tensor, index), dtype) : integer_text(tensor, index);
}

/// Appends nested lists for the last `axes` of the tensor, and moves `next` past their entries.
void append_lists(std::string& text, const Tensor& tensor, std::span<const std::int64_t> axes,
                  std::size_t& next) {
  if (axes.empty()) {
    text += entry(tensor, next++);
    return;
  }
  text += '[';
  for (std::int64_t index = 0; index < axes.front(); ++index) {
    if (index > 0) text += ',';
    append_lists(text, tensor, axes.subspan(1), next);
  }
  text += ']';
}

std::string line(const std::optional<std::string>& file, const char* key,
                 const std::string& value) {
  const std::string input = file ? fmt::format("\"input\":{},", quote(*file)) : "";
  return fmt::format("{{{}\"{}\":{}}}\n", input, key, value);
}

}  // namespace

std::string outputs_line(const std::optional<std::string>& file, const NamedTensors& outputs) {
  std::vector<std::string> members;
  for (const auto& [name, tensor] : outputs) {
    std::size_t next = 0;
    append_lists(members.emplace_back(quote(name) + ":"), tensor, tensor.shape(), next);
  }
  return line(file, "outputs", fmt::format("{{{}}}", fmt::join(members, ",")));
}

std::string classes_line(const std::optional<std::string>& file,
                         const std::vector<RankedClass>& classes, DataType dtype) {
  std::vector<std::string> entries;
  for (const auto& [row, index, score, label] : classes) {
    entries.push_back(fmt::format(R"({{"row":{},"index":{},"score":{},"label":{}}})", row, index,
                                  number(score, dtype), quote(label)));
  }
  return line(file, "top", fmt::format("[{}]", fmt::join(entries, ",")));
}

std::string error_line(const std::string& file, const std::string& message) {
  return line(file, "error", quote(message));
}

}  // namespace treadle::cli
