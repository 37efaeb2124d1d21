#include "import/armnn/schema.h"

#include "words.h"

namespace treadle::armnn::schema {
namespace {

constexpr std::string_view kLayers =
    "Activation Addition BatchToSpaceNd BatchNormalization Constant Convolution2d "
    "DepthwiseConvolution2d FullyConnected Input Multiplication Output Permute Pooling2d Reshape "
    "Softmax SpaceToBatchNd Division Minimum Equal Maximum Normalization Pad Rsqrt Floor Greater "
    "ResizeBilinear Subtraction StridedSlice Gather Mean Merger L2Normalization Splitter "
    "DetectionPostProcess Lstm QuantizedLstm Quantize Dequantize Merge Switch Concat SpaceToDepth "
    "Prelu TransposeConvolution2d Resize Stack Abs ArgMinMax Slice DepthToSpace "
    "InstanceNormalization LogSoftmax Comparison StandIn ElementwiseUnary Transpose QLstm Fill "
    "Rank LogicalBinary Reduce Cast Shape UnidirectionalSequenceLstm ChannelShuffle Convolution3d "
    "Pooling3d GatherNd BatchMatMul ElementwiseBinary ReverseV2 Tile ScatterNd ";

}  // namespace

std::string_view layer_name(int type) { return word_at(kLayers, type - 1); }

}  // namespace treadle::armnn::schema
