// From an NNAPI model to one of treadle's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nnapi/graph.h"

namespace treadle::neuralnetworks {

/// The rank of each input, or nothing for one that is left out. Only an execution may tell these.
using InputRanks = std::vector<std::optional<size_t>>;

std::string input_name(size_t position);
std::string output_name(size_t position);

Model lower(const Graph& graph, const InputRanks& ranks);

/// Whether treadle has the operation, and all those in the models that it calls.
bool is_implemented(const Graph& graph, const Graph::Operation& operation);

}  // namespace treadle::neuralnetworks
