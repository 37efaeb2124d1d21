// Matrix products.
#include "ir/ops/product.h"

#include "base/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/einsum.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// An integer tensor is scaled as real numbers are, and then truncated.
Value scaled(const Value& x, double factor) {
  if (is_float(x.dtype()) || factor == 1) return x * factor;
  return cast(cast(x, DataType::float64) * factor, x.dtype());
}

Composite import_gemm(NodeReader& node) {
  node.ignore({"broadcast"});  // Opset 6 asks for what later ones always allow.
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  const bool transpose_a = node.flag("transA");
  const bool transpose_b = node.flag("transB");
  return [=](const Arguments& in) {
    require(in[1].rank() == 2, "its second input must be a matrix");
    const Value a = transpose_a && in[0].rank() > 1 ? transpose_matrix(in[0]) : in[0];
    const Value b = transpose_b ? transpose_matrix(in[1]) : in[1];
    const Value product = scaled(matmul(a, b), alpha);
    return in[2] && beta != 0 ? product + scaled(in[2], beta) : product;
  };
}

Composite import_einsum(NodeReader& node) {
  const std::string equation = node.text("equation");
  return [=](const Arguments& in) { return einsum(equation, in.all()); };
}

Composite import_grouped_matmul(NodeReader& node) {
  const bool transposed = node.flag("transB");
  return [=](const Arguments& in) {
    const Value chosen = gather(transposed ? transpose_matrix(in[1]) : in[1], in[2], 0);
    const Value product = squeeze(matmul(unsqueeze(in[0], {1, 2}), chosen), {2});
    return in[3] ? product + gather(in[3], in[2], 0) : product;
  };
}

}  // namespace

OperatorTable product_operators() {
  return {
      {"Einsum", import_einsum},
      {"Gemm", import_gemm},
      {"GroupedMatMul", import_grouped_matmul},
      {"MatMul", plain([](const Arguments& in) { return matmul(in[0], in[1]); })},
  };
}

}  // namespace treadle::onnx
