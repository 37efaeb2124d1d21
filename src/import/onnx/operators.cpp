#include "import/onnx/operators.h"

namespace treadle::onnx {

const OperatorTable& operator_table() {
  static const OperatorTable table = [] {
    OperatorTable all;
    all.merge(activation_operators());
    all.merge(arithmetic_operators());
    all.merge(attention_operators());
    all.merge(constant_operators());
    all.merge(control_flow_operators());
    all.merge(indexing_operators());
    all.merge(movement_operators());
    all.merge(normalization_operators());
    all.merge(product_operators());
    all.merge(quantization_operators());
    all.merge(recurrent_operators());
    all.merge(reduction_operators());
    all.merge(resize_operators());
    all.merge(signal_operators());
    all.merge(vision_operators());
    all.merge(window_operators());
    return all;
  }();
  return table;
}

}  // namespace treadle::onnx
