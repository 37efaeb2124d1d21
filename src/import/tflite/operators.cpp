#include "import/tflite/operators.h"

namespace treadle::tflite {

const OperatorTable& operator_table() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {arithmetic_operators, control_flow_operators, detection_operators, indexing_operators,
          layer_operators, movement_operators, recurrent_operators, reduction_operators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

}  // namespace treadle::tflite
