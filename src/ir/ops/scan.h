// Loops over the entries of sequences: recurrent layers, and ONNX's Scan.
#pragma once

#include <functional>

#include "ir/graph_builder.h"

namespace treadle::ir {

/// From the state and one entry of each sequence, gives the next state and then any results. It may
/// also read other values of the graph.
using ScanStep = std::function<Values(const Values& state, const Values& entries)>;

/// Takes a step for each entry along the first axis of the sequences. Gives the final state, and
/// then each result of all the steps, stacked in the order of the entries.
///
/// `step` is expanded once, into the body of a Scan node. Only steps that cannot be one graph are
/// unrolled: those that change the state's shapes, need the contents of a value, or scan too.
Values scan(const ScanStep& step, const Values& state, const Values& sequences,
            bool backwards = false);

/// From a step's indices [n], gives those of all steps [steps, n], or else an empty Value.
using IndexForecast = std::function<Value(const Value& indices)>;

/// The same, but it gives nothing where `scan` would unroll, or if `step` gives nothing. There must
/// be at least one step. What a step gathers from outside at indices that are forecast is gathered
/// for all steps beforehand, as one more sequence.
Values scan_as_region(const ScanStep& step, const Values& state, const Values& sequences,
                      bool backwards = false, const IndexForecast& forecast = nullptr);

}  // namespace treadle::ir
