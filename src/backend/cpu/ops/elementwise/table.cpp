#include "backend/cpu/ops/elementwise/table.h"

#include <numeric>

#include "backend/cpu/ops/bytes.h"
#include "backend/cpu/ops/ops.h"
#include "platform/denormals.h"

namespace treadle::cpu {

ByteTable::ByteTable(const Kernels& kernels, Formula formula, DataType input)
    : look_up_(kernels.integers->look_up) {
  std::array<std::uint8_t, kEntries> inputs = {};
  std::iota(inputs.begin(), inputs.end(), 0);
  formula.shape = {kEntries};
  formula.output = {1};
  formula.row_gap = 0;
  for (Formula::Operand& operand : formula.operands) operand = {{0}, input, {1}};
  const std::array buffers = {reinterpret_cast<std::byte*>(inputs.data()),
                              reinterpret_cast<std::byte*>(entries_.data())};
  const DenormalMode exact(false);
  Expression(kernels, formula).apply(Frame(buffers), {0, 1}, {0, kEntries});
}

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
  const Formula::Operand& operand = formula.operands[0];
  const auto compute = [table = ByteTable(builder.kernels(), formula, operand.dtype),
                        input = operand.address,
                        output = formula.output](const Frame& frame, Range bytes) {
    table.look_up(frame.at<std::uint8_t>(input, bytes.first),
                  frame.at<std::uint8_t>(output, bytes.first), bytes.size());
  };
  builder.add(byte_loop(element_count(formula.shape), compute));
  return "table";
}

}  // namespace treadle::cpu
