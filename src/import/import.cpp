#include "import/import.h"

#include <array>

#include "core/error.h"
#include "import/armnn/importer.h"
#include "import/onnx/importer.h"
#include "import/tflite/importer.h"

namespace treadle {
namespace {

/// A kind of file that people take for a model.
struct Lookalike {
  size_t offset;
  std::string_view signature;
  std::string_view verdict;
};

constexpr std::string_view kPicture = "it is a picture, not a model";

constexpr auto kLookalikes = std::to_array<Lookalike>({
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with 'git lfs pull'"},
    {4, "ORTM", "it is in ONNX Runtime's own .ort format; use the .onnx file that it came from"},
    {0, "\x80\2", "it is a PyTorch checkpoint; export it to ONNX"},
    {0, "\x1f\x8b", "it is compressed with gzip; unpack it"},
    {0, "\x89HDF", "it is a Keras or HDF5 file; export it to ONNX"},
    {8, "{\"",
     "it is a safetensors file, which has weights but no graph; export the model to ONNX"},
    {0, "\x89PNG", kPicture},
    {0, "\xff\xd8\xff", kPicture},
});

/// MediaPipe puts zeros before an archive, to align the models in it.
void refuse_if_zip(std::string_view content) {
  constexpr size_t kMaxPadding = 16;
  constexpr size_t kListBytes = 1 << 16;  // An archive ends with the list of its files.
  const size_t start = content.substr(0, kMaxPadding).find_first_not_of('\0');
  if (start == std::string_view::npos || !content.substr(start).starts_with("PK\3\4")) return;
  const std::string_view list =
      content.substr(content.size() - std::min(content.size(), kListBytes));
  fail(ErrorCode::invalid_model, "{}",
       list.find(".tflite") != std::string_view::npos
           ? "it is a zip archive of TFLite models, such as a MediaPipe .task; unzip it and load "
             "a .tflite file from it"
           : "it is a zip archive or a PyTorch checkpoint; unpack it or export it to ONNX");
}

/// Servers put blank lines or a byte-order mark before their error pages.
bool is_markup(std::string_view content) {
  const size_t start = content.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return start != std::string_view::npos && content[start] == '<';
}

ir::SourceModel import_by_content(const Bytes& bytes, const std::filesystem::path& path,
                                  size_t subgraph, const Model::Weights& weights) {
  const std::string_view content = bytes.view();
  require(!content.empty(), "it is empty");
  if (tflite::is_model(content)) return tflite::import_model(bytes, subgraph);
  if (!onnx::starts_like_model(content)) {
    refuse_if_zip(content);
    for (const auto& [offset, signature, verdict] : kLookalikes) {
      require(!content.substr(std::min(offset, content.size())).starts_with(signature), "{}",
              verdict);
    }
    if (armnn::is_model(content)) return armnn::import_model(bytes);
    require(!is_markup(content), "it is a web page or other markup; download the raw file instead");
  }
  return onnx::import_model(bytes, path, weights);
}

}  // namespace

ir::SourceModel import_model(const Bytes& bytes, const std::filesystem::path& path, size_t subgraph,
                             const Model::Weights& weights) {
  try {
    ir::SourceModel model = import_by_content(bytes, path, subgraph, weights);
    model.digest = hash_of(bytes.view(), model.digest);
    return model;
  } catch (const Error& error) {
    const bool blames_caller = error.code() == ErrorCode::invalid_argument;
    fail(blames_caller ? ErrorCode::invalid_model : error.code(), "cannot load {}: {}",
         path.empty() ? "the model" : "'" + path.string() + "'", error.what());
  }
}

}  // namespace treadle
