// Operators that choose by indices or conditions, and those that make tensors from shapes.
#include "ir/ops/indexing.h"

#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// The first `batch_rank` axes of the data and the indices go together.
Value gather_in_batches(const Value& x, const Value& indices, int64_t axis, int64_t batch_rank) {
  if (batch_rank == 0) return gather(x, indices, axis);
  axis = normalize_axis(axis, x.rank());
  if (batch_rank < 0) batch_rank += indices.rank();
  Value result = gather_nd(move_axis(x, axis, batch_rank), unsqueeze(indices, {-1}), batch_rank);
  for (int64_t skipped = 0; skipped < axis - batch_rank; ++skipped) {
    result = move_axis(result, indices.rank() + skipped, batch_rank + skipped);
  }
  return result;
}

Composite import_gather(OperatorReader& node) {
  enum { kAxis, kBatchRank };
  const int64_t axis = node.integer(kAxis);
  const int64_t batch_rank = node.integer(kBatchRank);
  return [=](const Arguments& in) { return gather_in_batches(in[0], in[1], axis, batch_rank); };
}

Value scatter_into_zeros(const Arguments& in) {
  const Value zeros = full(in.builder(), {in[1].dtype(), in[2].integers()}, 0);
  return scatter_nd(zeros, in[0], in[1], Reduction::sum);
}

Composite import_one_hot(OperatorReader& node) {
  const int64_t axis = node.integer(0);
  return [=](const Arguments& in) {
    return select(one_hot(in[0], in[1].integer(), axis), reshape(in[2], {}), reshape(in[3], {}));
  };
}

Composite import_reverse_sequence(OperatorReader& node) {
  enum { kTimeAxis, kBatchAxis };
  const int64_t time_axis = node.integer(kTimeAxis);
  const int64_t batch_axis = node.integer(kBatchAxis);
  return
      [=](const Arguments& in) { return reverse_sequences(in[0], in[1], time_axis, batch_axis); };
}

/// In the first version of SELECT, a list of conditions chooses whole rows.
Value select_rows(const Arguments& in) {
  const bool is_list = in[0].rank() == 1 && in[1].rank() > 1;
  return select(is_list ? along_axis(in[0], 0, in[1].rank()) : in[0], in[1], in[2]);
}

Composite import_shape(OperatorReader& node) {
  node.ignore({0});
  const int64_t hidden = !node.node().inputs.empty() && node.node().inputs[0].is_complex ? 1 : 0;
  return [=](const Arguments& in) {
    return slice(integer_list(in.builder(), in[0].shape()), 0, 0, in[0].rank() - hidden);
  };
}

Value rank_of(const Arguments& in) {
  return reshape(integer_list(in.builder(), {in[0].rank()}), {});
}

Value common_shape(const Arguments& in) {
  return integer_list(in.builder(), broadcast_shapes(in[0].integers(), in[1].integers()));
}

}  // namespace

OperatorTable indexing_operators() {
  return {
      {"BROADCAST_ARGS", plain(common_shape)},
      {"EMBEDDING_LOOKUP", plain([](const Arguments& in) { return gather(in[1], in[0], 0); })},
      {"FILL", plain([](const Arguments& in) {
         return broadcast_to(reshape(in[1], {}), in[0].integers());
       })},
      {"GATHER", import_gather},
      {"GATHER_ND", plain([](const Arguments& in) { return gather_nd(in[0], in[1]); })},
      {"ONE_HOT", import_one_hot},
      {"RANGE", plain([](const Arguments& in) { return range(in[0], in[1], in[2]); })},
      {"RANK", plain(rank_of)},
      {"REVERSE_SEQUENCE", import_reverse_sequence},
      {"SCATTER_ND", plain(scatter_into_zeros)},
      {"SELECT", plain(select_rows)},
      {"SELECT_V2", plain([](const Arguments& in) { return select(in[0], in[1], in[2]); })},
      {"SHAPE", import_shape},
      {"WHERE", plain([](const Arguments& in) { return transpose_matrix(nonzero(in[0])); })},
      {"ZEROS_LIKE",
       plain([](const Arguments& in) { return full(in.builder(), in[0].type(), 0); })},
  };
}

}  // namespace treadle::tflite
