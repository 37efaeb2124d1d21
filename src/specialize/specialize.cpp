#include "specialize/specialize.h"

#include <algorithm>
#include <map>
#include <utility>

#include "passes/passes.h"

namespace treadle::runtime {
namespace {

/// Abandons a composite that reads a value which only a run can give. A composite is plain C++ that
/// may read one anywhere, so unwinding is the one way out of it. This never leaves the Specializer.
struct NeedsRunTimeValue {
  Hash request;
  ir::Values subjects;
  std::shared_ptr<const ir::Loop> loop = nullptr;
};

/// Gives a key to each of a node's requests, by which the next segment finds what was resolved.
///
/// Their order would not do, since the node may expand differently there: a size may have become a
/// symbol or a constant, or a table an input. So a key stands for all that the same composite has
/// done before. If that differs, the key is new, and causes another graph break.
class RequestKeys {
 public:
  enum class Event : std::uint8_t { known_read, unknown_read, expansion, loop, kept_value };

  Hash note(const ir::Origin& origin, Event event) {
    // By name, since a composite may make its origins anew each time that it is expanded.
    const Hash composite = hash_of(origin.name, hash_of(origin.op));
    // Reads have a history of their own, so that one more read does not make a loop run twice.
    const bool is_read = event == Event::known_read || event == Event::unknown_read;
    Hash& history = (is_read ? reads_ : others_).try_emplace(composite, composite).first->second;
    history = hash_of(Hash{0, static_cast<std::uint64_t>(event)}, history);
    return history;
  }

 private:
  std::map<Hash, Hash> reads_;
  std::map<Hash, Hash> others_;
};

class Specializer final : public SymbolicBuilder {
 public:
  Specializer(const ir::SourceGraph& source, const ResumePoint& start)
      : source_(source),
        expansion_(source, *this),
        node_(start.next_node),
        is_loop_body_(start.is_loop_body),
        watch_(start.watch),
        resolved_values_(start.resolved_values),
        requests_(start.requests) {
    constexpr size_t kUsualPrimitivesPerNode = 3;
    reserve(kUsualPrimitivesPerNode * (source.nodes.size() - node_));
    for (const auto& [id, folded] : start.folded) expansion_.set(id, constant(folded));
    for (const auto& [id, list] : start.lists) {
      expansion_.set(id, size_list(list.type, list.elements));
    }
    for (const auto& [id, type] : start.carried) expansion_.set(id, add_input(type));
    for (size_t index = 0; index < resolved_values_.size(); ++index) {
      const auto* types = std::get_if<Types>(&resolved_values_[index]);
      if (types == nullptr) continue;
      ir::Values& values = taken_over_[requests_[index]];
      for (const ir::TensorType& type : *types) values.push_back(add_input(type));
      kept_.insert(kept_.end(), values.begin(), values.end());
    }
  }

  Tensor contents(const ir::Value& value) override {
    return SymbolicBuilder::contents(made_known(value));
  }

  Sizes sizes_in(const ir::Value& value) override {
    return SymbolicBuilder::sizes_in(made_known(value));
  }

  ir::Values run_loop(const std::shared_ptr<const ir::Loop>& loop,
                      const ir::Values& inputs) override {
    const Hash request = note(Event::loop);
    const auto results = taken_over_.find(request);
    if (results == taken_over_.end()) throw NeedsRunTimeValue{request, inputs, loop};
    return results->second;
  }

  ir::Value keep_through_break(const ir::Value& value) override {
    if (!may_break_) return value;
    const Hash request = note(Event::kept_value);
    if (is_known(value)) return value;
    const auto earlier = taken_over_.find(request);
    if (earlier != taken_over_.end()) return earlier->second[0];
    requests_.push_back(request);
    resolved_values_.emplace_back(Types{value.type()});
    kept_.push_back(value);
    return value;
  }

  Specialization run() {
    try {
      for (; node_ < source_.nodes.size(); ++node_) expand_node(source_.nodes[node_]);
    } catch (const NeedsRunTimeValue& need) {
      return end_segment(need);
    }
    ir::Values outputs;
    for (const ir::ValueId output : source_.outputs) outputs.push_back(expansion_.get(output));
    return conclude(std::move(outputs), std::nullopt);
  }

 private:
  using Event = RequestKeys::Event;

  /// Where no graph break is allowed, it gives a key under which nothing is found.
  Hash note(Event event) { return may_break_ ? request_keys_.note(*origin(), event) : Hash(); }

  ir::Values expand_without_break(const std::function<ir::Values()>& expand,
                                  const ir::Assumption& assume) override {
    const ir::OriginPointer caller = origin();
    const bool could_break = std::exchange(may_break_, false);
    const ir::Assumption* outer = std::exchange(assume_, assume ? &assume : assume_);
    ir::Values results;
    try {
      results = expand();
    } catch (const NeedsRunTimeValue&) {
      set_origin(caller);  // What it has added so far is read by nothing, and so is dropped.
    }
    assume_ = outer;
    may_break_ = could_break;
    // What is left for a loop to run depends on how many of its iterations were unrolled.
    if (!results.empty()) note(Event::expansion);
    return results;
  }

  ir::Value add_input(const ir::TensorType& type) {
    const ir::Value value = input(type);
    return type.size() == 0 ? empty(type) : value;
  }

  /// The value itself, or one with the contents that a graph break has found in it.
  ir::Value made_known(const ir::Value& value) {
    const Hash request = note(is_known(value) ? Event::known_read : Event::unknown_read);
    if (is_known(value)) return value;
    if (const ir::Value assumed = assume_ != nullptr ? (*assume_)(value) : ir::Value()) {
      return assumed;
    }
    if (!known_.contains(value.id())) {
      const auto found = std::ranges::find(requests_, request);
      if (found == requests_.end()) throw NeedsRunTimeValue{request, {value}};
      const ResolvedValue& resolved = resolved_values_[found - requests_.begin()];
      const auto* list = std::get_if<SizeList>(&resolved);
      known_.emplace(value.id(), list != nullptr ? size_list(list->type, list->elements)
                                                 : constant(std::get<Tensor>(resolved)));
    }
    return known_.at(value.id());
  }

  void expand_node(const ir::SourceNode& node) {
    expansion_.expand(node);
    if (watch_) observe(node);
    // An input whose contents are now known is replaced, so that it causes no second graph break.
    for (const ir::ValueId id : node.inputs) {
      const auto known = known_.find(expansion_.get(id).id());
      if (known != known_.end()) expansion_.set(id, known->second);
    }
    known_.clear();
    kept_.clear();
    resolved_values_.clear();
    requests_.clear();
    request_keys_ = {};
    taken_over_.clear();
  }

  void observe(const ir::SourceNode& node) {
    const std::vector<std::string>& names = node.origin->output_names;
    for (size_t index = 0; index < std::min(names.size(), node.outputs.size()); ++index) {
      const ir::Value value = expansion_.get(node.outputs[index]);
      if (!value || !(watch_->empty() ? !is_known(value) : watch_->contains(names[index])))
        continue;
      observed_.push_back({node.origin, index});
      observed_values_.push_back(value);
    }
  }

  /// The source values that have been expanded, and that are still to be read.
  std::map<ir::ValueId, ir::Value> live_values() {
    std::map<ir::ValueId, ir::Value> live;
    const auto add_all = [&](const ir::ValueIds& ids) {
      for (const ir::ValueId id : ids) {
        if (id == ir::kNone || source_.values[id].constant) continue;
        if (const ir::Value value = expansion_.get(id)) live.emplace(id, value);
      }
    };
    add_all(source_.outputs);
    for (const ir::SourceNode& node : std::span(source_.nodes).subspan(node_)) add_all(node.inputs);
    return live;
  }

  Specialization end_segment(const NeedsRunTimeValue& need) {
    GraphBreak graph_break{{.next_node = node_,
                            .resolved_values = resolved_values_,
                            .requests = requests_,
                            .watch = watch_,
                            .is_loop_body = is_loop_body_},
                           0,
                           need.loop};
    graph_break.resume.requests.push_back(need.request);
    ir::Values outputs;
    for (const auto& [id, value] : live_values()) {
      if (value.constant()) {
        graph_break.resume.folded.emplace_back(id, value.constant());
      } else if (const std::optional<SizeList> list = as_list(value)) {
        graph_break.resume.lists.emplace_back(id, *list);
      } else {
        graph_break.resume.carried.emplace_back(id, value.type());
        outputs.push_back(value);
      }
    }
    outputs.insert(outputs.end(), kept_.begin(), kept_.end());
    const size_t first_invariant = 1 + (need.loop ? need.loop->state_count : 0);
    for (size_t index = 0; index < need.subjects.size(); ++index) {
      const ir::Value& subject = need.subjects[index];
      if (index >= first_invariant) graph_break.invariants.push_back(subject.constant());
      if (index >= first_invariant && subject.constant()) continue;
      outputs.push_back(subject);
      ++graph_break.subject_count;
    }
    return conclude(std::move(outputs), std::move(graph_break));
  }

  Specialization conclude(ir::Values outputs, std::optional<GraphBreak> graph_break) {
    outputs.insert(outputs.end(), observed_values_.begin(), observed_values_.end());
    using enum passes::OutputUse;
    const passes::OutputUse use = graph_break || is_loop_body_ ? other_graph : caller;
    Specialization result{.graph_break = std::move(graph_break), .observed = std::move(observed_)};
    result.graph = passes::optimize(finish_with_tables(outputs, result.tables), use);
    return result;
  }

  const ir::SourceGraph& source_;
  ir::Expansion expansion_;
  size_t node_;
  bool is_loop_body_;
  bool may_break_ = true;
  const ir::Assumption* assume_ = nullptr;

  WatchPointer watch_;
  std::vector<Observed> observed_;
  ir::Values observed_values_;

  // These concern the node that is being expanded.
  std::vector<ResolvedValue> resolved_values_;
  std::vector<Hash> requests_;  ///< One for each resolved value.
  RequestKeys request_keys_;
  std::map<Hash, ir::Values> taken_over_;  ///< The inputs for each request that resolved to Types.
  std::map<ir::ValueId, ir::Value> known_;
  ir::Values kept_;  ///< Its loops' results, and what else later segments take over.
};

}  // namespace

Specialization specialize(const ir::SourceGraph& source, const ResumePoint& start) {
  return Specializer(source, start).run();
}

}  // namespace treadle::runtime
