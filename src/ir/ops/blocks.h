// Moving square blocks of a picture [batch, height, width, channels] into its channels, and back.
#pragma once

#include <cstdint>

#include "ir/graph_builder.h"

namespace treadle::ir {

/// Which varies slowest among the deep tensor's channels.
enum class ChannelOrder : std::uint8_t { block_first, channel_first };

Value space_to_depth(const Value& x, int64_t block, ChannelOrder order = ChannelOrder::block_first);
Value depth_to_space(const Value& x, int64_t block, ChannelOrder order = ChannelOrder::block_first);

}  // namespace treadle::ir
