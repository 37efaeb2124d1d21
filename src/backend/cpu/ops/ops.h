// The kinds of op. Each function adds the loops for one group, and returns its method's name.
//
// lower/lowering.cpp chooses among them. What has no op here runs through src/eval.
#pragma once

#include <string>

#include "backend/cpu/lower/builder.h"
#include "backend/cpu/ops/elementwise/expression.h"

namespace treadle::cpu {

// For float32; Conv, MatMul and Pool also take 8-bit integers. The result goes to the Formula's
// output, where the Formula is then applied to it.
std::string add_conv(Builder&, const Group&, const ir::Conv&, const Formula&);
std::string add_matmul(Builder&, const Group&, const ir::MatMul&, const Formula&);
std::string add_pool(Builder&, const Group&, const ir::Pool&, const Formula&);
std::string add_softmax(Builder&, const Group&, const ir::Softmax&, const Formula&);
std::string add_norm(Builder&, const Group&, const ir::Norm&, const Formula&);

// For float32, with no Formula but the identity.
std::string add_resample(Builder&, const Group&, const ir::Resample&, const Formula&);
std::string add_attention(Builder&, const Group&, const ir::Attention&, const Formula&);

/// For float64, with dense operands and no Formula.
std::string add_double_matmul(Builder&, const Group&);

// For any type. These only choose and move elements.
std::string add_concat(Builder&, const Group&, const ir::Concat&);
std::string add_pad(Builder&, const Group&, const ir::Pad&);
std::string add_gather(Builder&, const Group&, const ir::Gather&);
std::string add_update(Builder&, const Group&, const ir::Update&);
std::string add_view(Builder&, const Group&);
std::string add_reference(Builder&, const Group&);

// For the usual types. They leave the others to `add_reference`.
std::string add_scatter(Builder&, const Group&, const ir::Scatter&);
std::string add_top_k(Builder&, const Group&, const ir::TopK&);
std::string add_reduce(Builder&, const Group&, const ir::Reduce&);
std::string add_cumulative(Builder&, const Group&, const ir::Cumulative&);
std::string add_integer_sums(Builder&, const Group&, ir::AxisRange);
std::string add_integer_map(Builder&, const Group&, const ir::Elementwise&);

std::string add_suppression(Builder&, const Group&, const ir::NonMaxSuppression&);

/// Compiles the body once. One loop runs its ops for each step.
std::string add_scan(Builder&, const Group&, const ir::Scan&);

/// Whether a group without an anchor is a function of one dense tensor of bytes, and gives bytes.
bool suits_table(const Builder&, const Group&);
std::string add_table(Builder&, const Formula&);

/// Adds a loop if the Formula is the quantised sum or difference of two dense tensors of bytes.
bool try_byte_sum(Builder&, const Formula&);

/// Whether a Conv has one filter for each channel, which reads that channel alone, and is best
/// computed so.
bool is_depthwise(const ir::Graph& graph, const ir::Node& node);
std::string add_depthwise(Builder&, const Group&, const ir::Conv&, const Formula&);

/// The side of the tiles for a Conv that Winograd's method suits, else 0.
int64_t winograd_tile_size(const ir::Graph& graph, const ir::Node& node);
std::string add_winograd(Builder&, const Group&, const ir::Conv&, const Formula&);

}  // namespace treadle::cpu
