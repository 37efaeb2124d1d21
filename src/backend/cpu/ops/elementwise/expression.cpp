#include "backend/cpu/ops/elementwise/expression.h"

#include <utility>

#include "backend/cpu/ops/elementwise/conversion.h"
#include "backend/cpu/ops/elementwise/idioms.h"
#include "core/data_type.h"
#include "core/memory/host_memory.h"
#include "core/strided_loop.h"
#include "eval/scalar_functions.h"

namespace treadle::cpu {
namespace {

/// For intermediate results, in floats: half of a first-level cache.
constexpr int64_t kScratchSize = 4096;
constexpr int64_t kMaxSlot = 1024;

/// For an expression without any, whose pieces need not fit anywhere.
constexpr int64_t kMaxPiece = int64_t{1} << 20;

/// For the functions that have no vector form.
void map_one_by_one(ir::ScalarOp op, const Map& map) {
  eval::with_function<double>(op, [&](auto function) {
    for (int64_t row = 0; row < map.rows; ++row) {
      for (int64_t column = 0; column < map.columns; ++column) {
        const auto element = [&](const MapArgument& x) {
          return x.data[row * x.stride + (column & x.column_mask)];
        };
        map.output[row * map.output_stride + column] =
            static_cast<float>(function(element(map.arguments[0]), element(map.arguments[1])));
      }
    }
  });
}

void map_through_bytes(const std::array<CopyKernel, 2>& conversions, const Map& map) {
  std::array<std::byte, kRepeats> bytes;  // NOLINT(*-member-init): filled next.
  const MapArgument& x = map.arguments[0];
  for (int64_t row = 0; row < map.rows; ++row) {
    for (int64_t column = 0; column < map.columns; column += kRepeats) {
      const int64_t count = std::min(kRepeats, map.columns - column);
      const float* source = x.data + row * x.stride + (column & x.column_mask);
      conversions[0]({source, {0, 1}, bytes.data(), {0, 1}, 1, count});
      conversions[1](
          {bytes.data(), {0, 1}, map.output + row * map.output_stride + column, {0, 1}, 1, count});
    }
  }
}

/// A very short second-last axis would make tiny pieces, whose overhead exceeds their work. Then
/// this gives an Expression for each position along that axis. Otherwise it gives none.
std::vector<Expression> peeled(const Kernels& kernels, const Formula& formula) {
  constexpr int64_t kMaxPeeledRows = 4;
  constexpr int64_t kMinPieceSize = 256;
  if (formula.shape.size() < 3 || formula.row_gap != 0) return {};
  const size_t axis = formula.shape.size() - 2;
  const Size rows = formula.shape[axis];
  const Size columns = formula.shape.back();
  if (!rows.is_constant() || rows > kMaxPeeledRows || (rows * columns).hint() >= kMinPieceSize ||
      formula.shape[axis - 1].hint() <= kMaxPeeledRows) {
    return {};
  }
  std::vector<Expression> parts;
  for (int64_t row = 0; row < rows; ++row) {
    Formula part = formula;
    part.shape.erase(part.shape.begin() + axis);
    part.output = part.output.plus(row * columns, size_of(part.dtype));
    part.row_gap = (rows - 1) * columns;
    for (auto& [address, dtype, strides] : part.operands) {
      address = address.plus(row * strides[axis], size_of(dtype));
      strides.erase(strides.begin() + axis);
    }
    parts.emplace_back(kernels, part);
  }
  return parts;
}

}  // namespace

/// Rows that are evenly spaced in each operand, and few enough columns to fit a slot.
struct Expression::Piece {
  std::array<int64_t, backend::kMaxOperands + 1> offsets;  ///< Of each operand's first element.
  int64_t output_offset;
  int64_t rows;
  int64_t columns;
  int64_t slot_stride;
  bool is_dense;  ///< Whether all that a function reads and writes can be taken as one row.
};

Expression::Expression(const Kernels& kernels, const Formula& formula)
    : columns_(formula.shape.back()),
      output_(formula.output),
      output_stride_(formula.row_stride()),
      dtype_(formula.dtype),
      is_flat_(formula.row_gap == 0) {
  choose_instructions(kernels, formula.terms);
  if (dtype_ != DataType::float32 || instructions_.back().arity == 0) {
    write_ = from_floats(kernels, dtype_);
  }
  add_operands(kernels, formula);
  assign_slots();
  cycles_ = element_count(formula.shape) * std::ssize(instructions_) * 4 / kernels.lanes;
}

void Expression::add_operands(const Kernels& kernels, const Formula& formula) {
  const Size columns = formula.shape.back();
  SymbolicLoop rows{{formula.shape.begin(), formula.shape.end() - 1}};
  for (Instruction& instruction : instructions_) {
    if (instruction.term.kind != Term::Kind::operand) continue;
    const auto& [address, dtype, strides] = formula.operands[instruction.term.operand];
    instruction.term.operand = operands_.size();
    const Size stride = columns == 1 && strides.back() != 0 ? Size(1) : strides.back();
    operands_.push_back(
        {address, dtype, {}, stride, to_floats(kernels, dtype, stride == 1), stride == 0});
    rows.strides.emplace_back(strides.begin(), strides.end() - 1);
  }
  rows = simplified(rows);
  row_shape_ = dims_of(rows.shape);
  const auto has_dense_rows = [&](size_t index) {
    return may_assume_equal(rows.strides[index].back(),
                            columns * operands_[index].column_stride.size());
  };
  for (size_t index = 0; index < operands_.size(); ++index) {
    operands_[index].row_strides = dims_of(rows.strides[index]);
    is_flat_ = is_flat_ && has_dense_rows(index);
  }
  is_narrow_ =
      !is_flat_ && formula.row_gap == 0 && columns.is_constant() && 2 * columns <= kernels.lanes;
  for (size_t index = 0; Operand & operand : operands_) {
    operand.is_read_in_place = operand.dtype == DataType::float32 &&
                               operand.column_stride.size() == 1 &&
                               (!is_narrow_ || has_dense_rows(index));
    ++index;
  }
}

/// Keeps the terms on which the result depends.
void Expression::choose_instructions(const Kernels& kernels, const std::vector<Term>& terms) {
  std::vector<bool> is_needed(terms.size());
  const bool ends_in_cast = arity_of(terms.back()) == 1 && terms.back().op == ir::ScalarOp::cast;
  is_needed[ends_in_cast ? terms.back().arguments[0] : terms.size() - 1] = true;
  for (size_t index = terms.size(); index-- > 0;) {
    if (!is_needed[index]) continue;
    Instruction instruction{terms[index], index, arity_of(terms[index])};
    Term& term = instruction.term;
    if (const auto use = instruction.arity > 0 ? find_idiom(terms, index) : std::nullopt) {
      term.arguments = use->arguments;
      instruction.arity = static_cast<int>(term.arguments.size());
      instruction.kernel = kernels.idiom(use->idiom);
    } else if (instruction.arity == 1 && term.op == ir::ScalarOp::cast) {
      instruction.through_bytes = {from_floats(kernels, term.dtype),
                                   to_floats(kernels, term.dtype, true)};
    } else if (instruction.arity > 0) {
      instruction.kernel = kernels.map(term.op);
    }
    for (int at = 0; at < instruction.arity; ++at) is_needed[term.arguments.at(at)] = true;
    instruction.numbers.fill(term.number);
    instructions_.push_back(instruction);
  }
  std::ranges::reverse(instructions_);
}

/// A result may take the slot of an argument that nothing reads afterwards.
void Expression::assign_slots() {
  std::array<size_t, backend::kMaxTerms> last_reader = {};
  for (const Instruction& instruction : instructions_) {
    for (int at = 0; at < instruction.arity; ++at) {
      last_reader.at(instruction.term.arguments.at(at)) = instruction.index;
    }
  }
  std::vector<size_t> taken_until;
  for (Instruction& instruction : instructions_) {
    const Term& term = instruction.term;
    const bool is_stored = write_ == nullptr && &instruction == &instructions_.back();
    if (term.kind == Term::Kind::number || is_stored) continue;
    if (term.kind == Term::Kind::operand && operands_[term.operand].is_read_in_place) continue;
    const auto is_free = [&](size_t reader) { return reader <= instruction.index; };
    instruction.slot = std::ranges::find_if(taken_until, is_free) - taken_until.begin();
    if (instruction.slot == std::ssize(taken_until)) taken_until.emplace_back();
    // Repeated numbers are read again and again while their reader writes.
    const bool repeats = term.kind == Term::Kind::operand && operands_[term.operand].repeats;
    taken_until[instruction.slot] = last_reader.at(instruction.index) + (repeats ? 1 : 0);
  }
  const int64_t slots = std::ssize(taken_until);
  slot_size_ =
      slots == 0 ? kMaxPiece : std::min(kMaxSlot, kScratchSize / slots / kMaxLanes * kMaxLanes);
}

void Expression::apply(const Frame& frame, Range rows, Range columns) const {
  const int64_t run = frame[row_shape_.back()];
  for_each_run(rows, run, [&](int64_t outer, Range inner) {
    const int64_t first = outer * run + inner.first;
    if (is_flat_ && columns.size() == frame[columns_]) {  // One long row wastes no lanes.
      apply_evenly(frame, {first, first + 1}, {0, inner.size() * columns.size()});
    } else {
      apply_evenly(frame, {first, first + inner.size()}, columns);
    }
  });
}

void Expression::apply_evenly(const Frame& frame, Range rows, Range columns) const {
  Piece piece;                     // NOLINT(*-member-init): clearing these would take too long.
  decltype(piece.offsets) starts;  // NOLINT(*-member-init)
  for (size_t index = 0; index < operands_.size(); ++index) {
    starts.at(index) =
        rows.first == 0 ? 0 : frame.offset_at(rows.first, row_shape_, operands_[index].row_strides);
  }
  const int64_t width = std::min(columns.size(), slot_size_);
  piece.is_dense = is_narrow_ && width == frame[columns_];
  piece.slot_stride = piece.is_dense ? width : round_up(width, kMaxLanes);
  const int64_t height = rows.size() == 1 ? 1 : quotient(slot_size_, piece.slot_stride);
  for (int64_t row = 0; row < rows.size(); row += height) {
    for (int64_t column = columns.first; column < columns.end; column += width) {
      for (size_t index = 0; index < operands_.size(); ++index) {
        const Operand& operand = operands_[index];
        piece.offsets.at(index) = starts.at(index) + row * frame[operand.row_strides.back()] +
                                  column * frame[operand.column_stride];
      }
      piece.output_offset = (rows.first + row) * frame[output_stride_] + column;
      piece.rows = std::min(height, rows.size() - row);
      piece.columns = std::min(width, columns.end - column);
      apply_to_piece(frame, piece);
    }
  }
}

void Expression::apply_to_piece(const Frame& frame, const Piece& piece) const {
  // Each part of these is written before it is read, and clearing them would take too long.
  alignas(kAlignment) std::array<float, kScratchSize> scratch;  // NOLINT(*-member-init)
  std::array<MapArgument, backend::kMaxTerms> results;          // NOLINT(*-member-init)

  for (const Instruction& instruction : instructions_) {
    const Term& term = instruction.term;
    float* slot = scratch.data() + instruction.slot * slot_size_;
    MapArgument& result = results.at(instruction.index);
    if (term.kind == Term::Kind::number) {
      result = {instruction.numbers.data(), 0, 0};
    } else if (term.kind == Term::Kind::operand) {
      result = read(frame, term.operand, piece, slot);
    } else {
      Map map{{}, slot, piece.slot_stride, piece.rows, piece.columns};
      for (int at = 0; at < 3; ++at) {
        map.arguments.at(at) = results.at(term.arguments.at(at < instruction.arity ? at : 0));
      }
      if (write_ == nullptr && &instruction == &instructions_.back()) {
        map.output = frame.at(output_, piece.output_offset);
        map.output_stride = frame[output_stride_];
      }
      if (piece.is_dense) map.columns *= std::exchange(map.rows, 1);
      if (instruction.kernel != nullptr) {
        instruction.kernel(map);
      } else if (instruction.through_bytes[0] != nullptr) {
        map_through_bytes(instruction.through_bytes, map);
      } else {
        map_one_by_one(term.op, map);
      }
      result = {slot, piece.slot_stride, kEveryColumn};
    }
  }
  if (write_ != nullptr) {
    const MapArgument& result = results.at(instructions_.back().index);
    write_({result.data,
            {result.stride, 1},
            frame.at(output_, piece.output_offset, size_of(dtype_)),
            {frame[output_stride_], 1},
            piece.rows,
            piece.columns});
  }
}

MapArgument Expression::read(const Frame& frame, size_t index, const Piece& piece,
                             float* slot) const {
  const Operand& operand = operands_[index];
  const int64_t offset = piece.offsets.at(index);
  const MatrixStrides strides{frame[operand.row_strides.back()], frame[operand.column_stride]};
  if (operand.is_read_in_place) {
    return {frame.at(operand.address, offset), strides.row, kEveryColumn};
  }
  const void* source = frame.at(operand.address, offset, size_of(operand.dtype));
  // For the kernel of a function, one number for each row need only be repeated a few times.
  if (operand.repeats && instructions_.size() > 1 && piece.columns > kRepeats) {
    operand.convert({source, strides, slot, {kRepeats, 1}, piece.rows, kRepeats});
    return {slot, kRepeats, 0};
  }
  operand.convert({source, strides, slot, {piece.slot_stride, 1}, piece.rows, piece.columns});
  return {slot, piece.slot_stride, kEveryColumn};
}

ParallelLoop map_loop(const Kernels& kernels, Formula formula) {
  const Dim row_size = formula.shape.empty() ? Size(1) : formula.shape.back();
  SymbolicLoop loop{formula.shape};
  for (const Formula::Operand& operand : formula.operands) loop.strides.push_back(operand.strides);
  loop.strides.push_back(formula.output_strides());
  loop = simplified(loop);
  formula.shape = loop.shape;
  for (size_t index = 0; index < formula.operands.size(); ++index) {
    formula.operands[index].strides = loop.strides[index];
  }

  // The items are rows, or parts of them if they are long.
  const Dim columns = loop.shape.back();
  const auto expression = std::make_shared<const Expression>(kernels, formula);
  const auto compute = [=](const Frame& frame, Range items) {
    const int64_t length = frame[columns];
    if (length <= kScratchSize) return expression->apply(frame, items, {0, length});
    for_each_run(items, ceil_divide(length, kScratchSize), [&](int64_t row, Range part) {
      expression->apply(frame, {row, row + 1},
                        {part.first * kScratchSize, std::min(part.end * kScratchSize, length)});
    });
  };
  const auto compute_rows = [=](const Frame& frame, Range rows) {
    const int64_t length = frame[row_size];
    if (length == frame[columns]) return expression->apply(frame, rows, {0, length});
    for_each_run({rows.first * length, rows.end * length}, frame[columns],
                 [&](int64_t row, Range part) {
                   expression->apply(frame, {row, row + 1}, part);
                 });
  };
  const Size rows = element_count(SizeSpan(loop.shape).first(loop.shape.size() - 1));
  if (std::vector<Expression> parts = peeled(kernels, formula); !parts.empty()) {
    const Size items = rows / std::ssize(parts);
    const auto compute_parts = [parts = std::move(parts), columns](const Frame& frame, Range own) {
      for (const Expression& part : parts) part.apply(frame, own, {0, frame[columns]});
    };
    return {items, expression->cycles(), compute_parts, compute_rows};
  }
  return {rows * ceil_divide(columns.size(), kScratchSize), expression->cycles(), compute,
          compute_rows};
}

}  // namespace treadle::cpu
