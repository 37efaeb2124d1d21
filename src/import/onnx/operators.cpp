#include "import/onnx/operators.h"

namespace treadle::onnx {

const OperatorTable& operator_table() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {activation_operators, arithmetic_operators, attention_operators, constant_operators,
          control_flow_operators, fused_operators, indexing_operators, movement_operators,
          normalization_operators, product_operators, quantization_operators, recurrent_operators,
          reduction_operators, resize_operators, signal_operators, vision_operators,
          window_operators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

}  // namespace treadle::onnx
