#include "runtime/specialize.h"

#include <map>

#include "passes/folding_builder.h"
#include "passes/passes.h"

namespace treadle::runtime {
namespace {

/// Thrown through a composite that asks what is not known yet.
struct Question {
  ir::Value value;
};

class Specializer final : public passes::FoldingBuilder {
 public:
  Specializer(const ir::SourceGraph& source, const Checkpoint& start)
      : source_(source),
        expansion_(source, *this),
        node_(start.next_node),
        answers_(start.answers) {
    for (const auto& [id, folded] : start.folded) expansion_.set(id, constant(folded));
    for (const auto& [id, type] : start.carried) {
      const ir::Value value = input(type);
      expansion_.set(id, type.size() == 0 ? constant(Tensor(type.dtype, type.shape)) : value);
    }
  }

  Tensor contents(const ir::Value& value) override {
    if (value.constant()) return value.constant()->load();
    if (!answered_.contains(value.id())) {
      if (answered_.size() == answers_.size()) throw Question{value};
      answered_.emplace(value.id(), answers_[answered_.size()]);
    }
    return answered_.at(value.id());
  }

  Specialization run() {
    try {
      for (; node_ < source_.nodes.size(); ++node_) expand(source_.nodes[node_]);
    } catch (const Question& question) {
      return end_stage(question.value);
    }
    ir::Values outputs;
    for (const ir::ValueId output : source_.outputs) outputs.push_back(expansion_.get(output));
    return {passes::optimize(finish(outputs))};
  }

 private:
  void expand(const ir::SourceNode& node) {
    expansion_.expand(node);
    // What this node has learnt about its inputs, later ones need not ask again.
    for (const ir::ValueId id : node.inputs) {
      const auto answer = answered_.find(expansion_.get(id).id());
      if (answer != answered_.end()) expansion_.set(id, constant(answer->second));
    }
    answered_.clear();
    answers_.clear();
  }

  std::vector<bool> values_still_needed() const {
    std::vector<bool> needed(source_.values.size());
    for (const ir::ValueId output : source_.outputs) needed[output] = true;
    for (size_t index = node_; index < source_.nodes.size(); ++index) {
      for (const ir::ValueId id : source_.nodes[index].inputs) {
        if (id != ir::kNone) needed[id] = true;
      }
    }
    return needed;
  }

  Specialization end_stage(const ir::Value& asked) {
    Checkpoint next{.next_node = node_, .answers = answers_};
    ir::Values outputs;
    const std::vector<bool> needed = values_still_needed();
    for (ir::ValueId id = 0; id < needed.size(); ++id) {
      const ir::Value value =
          needed[id] && !source_.values[id].constant ? expansion_.get(id) : ir::Value();
      if (value && value.constant()) {
        next.folded.emplace_back(id, value.constant());
      } else if (value) {
        next.carried.emplace_back(id, value.type());
        outputs.push_back(value);
      }
    }
    outputs.push_back(asked);
    return {passes::optimize(finish(outputs)), std::move(next)};
  }

  const ir::SourceGraph& source_;
  ir::Expansion expansion_;
  size_t node_;
  std::vector<Tensor> answers_;
  std::map<ir::ValueId, Tensor> answered_;
};

}  // namespace

Checkpoint first_checkpoint(const ir::SourceGraph& source,
                            std::vector<ir::TensorType> input_types) {
  Checkpoint start;
  for (size_t index = 0; index < input_types.size(); ++index) {
    start.carried.emplace_back(source.inputs[index], std::move(input_types[index]));
  }
  return start;
}

Specialization specialize(const ir::SourceGraph& source, const Checkpoint& start) {
  return Specializer(source, start).run();
}

}  // namespace treadle::runtime
