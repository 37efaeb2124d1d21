#include "treadle/model.h"

#include "api/model_contents.h"
#include "core/error.h"
#include "core/guard.h"
#include "execute/inputs.h"
#include "import/builder/draft.h"
#include "import/import.h"
#include "import/onnx/proto/external_files.h"
#include "import/tflite/importer.h"
#include "import/tflite/tensor_list.h"

namespace treadle {

Model::Model(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Model Model::Contents::read(const Bytes& file, const std::filesystem::path& path, size_t subgraph,
                            const Weights& weights) {
  Contents contents{import_model(file, path, subgraph, weights)};
  if (contents.subgraph_count > 1) {
    contents.file = file;
  } else if (tflite::is_model(file.view())) {
    contents.tflite_tensors = tflite::list_tensors(file.view(), 0);
  }
  contents.path = path;
  return Model(std::make_shared<Contents>(std::move(contents)));
}

Model Model::load(const std::filesystem::path& path) {
  return guarded([&] { return Contents::read(Bytes::of_file(path), path, 0); });
}

Model Model::load(std::span<const std::byte> bytes) { return load(bytes, {}); }

Model Model::load(std::span<const std::byte> bytes, const Weights& weights) {
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return guarded([&] { return Contents::read(Bytes::copy_of(contents), {}, 0, weights); });
}

Tensor Model::weight(std::string_view location) const {
  const auto found = contents_->given_weights.find(location);
  if (found == contents_->given_weights.end()) {
    fail(ErrorCode::invalid_argument, "the model has read no weight under '{}'", location);
  }
  return guarded(found->second->load);
}

std::vector<std::string> Model::external_files(const std::filesystem::path& path) {
  return guarded([&] { return onnx::external_files(Bytes::of_file(path).view()); });
}

void Model::Contents::check_subgraph(size_t index) const {
  if (index < subgraph_count) return;
  fail(ErrorCode::invalid_argument, "there is no subgraph {}; the model has {}", index,
       subgraph_count);
}

std::vector<TfliteTensor> Model::tflite_tensors(std::size_t subgraph) const {
  contents_->check_subgraph(subgraph);
  if (contents_->subgraph_count == 1) return contents_->tflite_tensors;
  return guarded([&] { return tflite::list_tensors(contents_->file.view(), subgraph); });
}

Model Model::subgraph(std::size_t index) const {
  contents_->check_subgraph(index);
  if (contents_->subgraph_count == 1) return *this;
  return guarded([&] { return Contents::read(contents_->file, contents_->path, index); });
}

Model Model::with_input_shapes(const std::map<std::string, std::vector<Dimension>>& shapes) const {
  return guarded([&] {
    const auto contents = std::make_shared<Contents>(*contents_);
    for (const auto& [name, shape] : shapes) runtime::redeclare(contents->inputs, name, shape);
    return Model(contents);
  });
}

Model Builder::finish() const {
  return guarded(
      [&] { return Model(std::make_shared<Model::Contents>(Model::Contents{draft().model()})); });
}

const std::vector<TensorInfo>& Model::inputs() const { return contents_->inputs; }

const std::vector<TensorInfo>& Model::outputs() const { return contents_->outputs; }

const Metadata& Model::metadata() const { return contents_->metadata; }

const std::vector<Signature>& Model::signatures() const { return contents_->signatures; }

std::string Model::digest() const {
  return fmt::format("{:016x}{:016x}", contents_->digest.high, contents_->digest.low);
}

const std::string& Model::format() const { return contents_->format; }

const std::map<std::string, std::size_t>& Model::operator_counts() const {
  return contents_->operator_counts;
}

std::size_t Model::weight_bytes() const { return contents_->weight_bytes; }

}  // namespace treadle
