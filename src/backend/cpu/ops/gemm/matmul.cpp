// MatMul as a Gemm.
#include "backend/cpu/ops/gemm/gemm.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

/// The view without the repeats of a broadcast batch axis, so that nothing is packed twice.
ir::View distinct_matrices(ir::View view) {
  for (size_t axis = 0; axis + 2 < view.shape.size(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return view;
}

}  // namespace

std::string add_matmul(Builder& builder, const Group& group, const ir::MatMul& /*op*/,
                       const Formula& formula) {
  const ir::View lhs = apply_view(ir::Broadcast{formula.shape}, group.inputs[0].view).value();
  const Access rhs{group.inputs[1].value, distinct_matrices(group.inputs[1].view)};
  const size_t row_axis = formula.shape.size() - 2;
  const Size k_size = rhs.view.shape[row_axis];

  // The inner batch axes along which the rhs does not change are just more rows.
  auto batch_rank = static_cast<int64_t>(row_axis);
  while (batch_rank > 0 && rhs.view.shape[batch_rank - 1] == 1) --batch_rank;
  const SymbolicLoop rows{{formula.shape.begin() + batch_rank, formula.shape.end() - 1},
                          {{lhs.strides.begin() + batch_rank, lhs.strides.end() - 1}}};

  const auto batch_part = [&](const Sizes& list) {
    return Sizes(list.begin(), list.begin() + batch_rank);
  };
  const Sizes batch = batch_part(formula.shape);
  const ir::View rhs_indices =
      apply_view(ir::Broadcast{batch}, ir::View::dense(batch_part(rhs.view.shape))).value();
  const Gemm gemm{
      {builder.address(group.inputs[0]), rows, {0, k_size}},
      rhs,
      k_size,
      {{batch, {batch_part(lhs.strides), rhs_indices.strides}}, element_count(rows.shape), 0}};
  return add_gemm(builder, group, gemm, formula, "matmul");
}

std::string add_double_matmul(Builder& builder, const Group& group) {
  const Sizes& shape = builder.graph().shape(group.outputs[0]);
  const Sizes batch(shape.begin(), shape.end() - 2);
  const auto batch_strides = [&](const Access& operand) {
    const ir::View& view = operand.view;
    const ir::View matrices{{view.shape.begin(), view.shape.end() - 2},
                            {view.strides.begin(), view.strides.end() - 2}};
    return dims_of(apply_view(ir::Broadcast{batch}, matrices).value().strides);
  };
  const Dim rows = shape[batch.size()];
  const Dim columns = shape.back();
  const Dim k_size = group.inputs[0].view.shape.back();
  const auto compute =
      [=, multiply = builder.kernels().multiply_doubles, all = dims_of(batch),
       lhs = builder.address(group.inputs[0]), rhs = builder.address(group.inputs[1]),
       lhs_strides = batch_strides(group.inputs[0]), rhs_strides = batch_strides(group.inputs[1]),
       output = builder.address(group.outputs[0])](const Frame& frame, Range items) {
        for_each_run(items, frame[rows], [&](int64_t matrix, Range own) {
          multiply({frame.at<double>(
                        lhs, frame.offset_at(matrix, all, lhs_strides) + own.first * frame[k_size]),
                    frame.at<double>(rhs, frame.offset_at(matrix, all, rhs_strides)),
                    frame.at<double>(output, (matrix * frame[rows] + own.first) * frame[columns]),
                    own.size(), frame[columns], frame[k_size]});
        });
      };
  const Size items = element_count(batch) * rows.size();
  builder.add({items, items * columns.size() * k_size.size() / builder.kernels().lanes, compute});
  return "matmul of doubles";
}

}  // namespace treadle::cpu
