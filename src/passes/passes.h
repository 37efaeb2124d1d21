// The passes over a graph of primitives. Each keeps the types of its inputs and outputs.
#pragma once

#include "ir/graph.h"
#include "passes/sensitivity.h"

namespace treadle::passes {

/// Computes in float32 whatever the graph has in float16. Explicit casts still round.
ir::Graph widen_half(ir::Graph graph);

/// Finds softmax(queries . keys) . values as exporters write it out, with its scales, masks and
/// repeated heads, and makes it one Attention.
ir::Graph raise_attention(ir::Graph graph);

/// Delays each Transpose past the nodes that can work in any order of axes, until it cancels.
ir::Graph sink_transposes(const ir::Graph& graph);

/// Keeps what stands for 8-bit integers in 8 bits, and gives each Conv and MatMul of two such
/// values the integers and their zero points. docs/quantization.md has the rule for rounding their
/// sums.
ir::Graph use_integers(ir::Graph graph);

/// Computes only once what several nodes compute alike, such as each layer's positions and mask.
ir::Graph merge_duplicates(ir::Graph graph);

/// Moves scaling by constants, as in batch normalisation, into the weights that come before it.
/// That changes the rounding, so it leaves alone what is marked as sensitive.
ir::Graph fold_scales(ir::Graph graph);

/// Makes one convolution of two whose results are added, if they read the same input, and the
/// window of one lies within the other's. It too leaves alone what is marked as sensitive.
ir::Graph merge_convolutions(ir::Graph graph);

/// All of the above, in order, and all but the last two on the bodies of Scans too. The result has
/// its sensitive values marked.
ir::Graph optimize(ir::Graph graph, OutputUse use = OutputUse::caller);

}  // namespace treadle::passes
