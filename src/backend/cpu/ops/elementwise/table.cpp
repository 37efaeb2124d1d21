// A function from bytes to bytes is computed for all 256 of them once, and then only looked up.
#include <numeric>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/bytes.h"
#include "backend/cpu/ops/ops.h"
#include "platform/denormals.h"

namespace treadle::cpu {
namespace {

constexpr int64_t kEntries = 256;
using Table = std::array<std::uint8_t, kEntries>;

Table tabulate(const Kernels& kernels, Formula formula) {
  Table inputs = {};
  Table outputs = {};
  std::iota(inputs.begin(), inputs.end(), 0);
  formula.shape = {kEntries};
  formula.output = {1};
  for (Formula::Operand& operand : formula.operands) operand = {{0}, operand.dtype, {1}};
  const std::array buffers = {reinterpret_cast<std::byte*>(inputs.data()),
                              reinterpret_cast<std::byte*>(outputs.data())};
  const DenormalMode exact(false);
  Expression(kernels, formula).apply(Frame(buffers), {0, 1}, {0, kEntries});
  return outputs;
}

}  // namespace

bool suits_table(const Builder& builder, const Group& group) {
  if (group.operands.empty() || !is_bytes(builder.graph().type(group.outputs[0]).dtype)) {
    return false;
  }
  const Access& input = group.operands[0];
  return is_bytes(builder.dtype(input)) &&
         std::ranges::all_of(group.operands, [&](const Access& x) {
           return x.value == input.value && x.view.offset == input.view.offset && x.view.is_dense();
         });
}

std::string add_table(Builder& builder, const Formula& formula) {
  const auto compute = [table = tabulate(builder.kernels(), formula),
                        input = formula.operands[0].address, output = formula.output,
                        look_up = builder.kernels().integers->look_up](const Frame& frame,
                                                                       Range bytes) {
    look_up({table.data(), frame.at<std::uint8_t>(input, bytes.first),
             frame.at<std::uint8_t>(output, bytes.first), bytes.size()});
  };
  builder.add(byte_loop(element_count(formula.shape), compute));
  return "table";
}

}  // namespace treadle::cpu
