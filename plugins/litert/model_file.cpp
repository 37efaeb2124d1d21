// The host has read these same fields to make its subgraphs, so they need no verifying.
#include "litert/model_file.h"

#include "litert/flatbuffers.h"
#include "litert/host_graph.h"
#include "tflite_schema.h"

namespace treadle::plugins::litert {
namespace {

const Tables& subgraphs_in(const void* file) {
  const auto* model = flatbuffers::GetRoot<flatbuffers::Table>(file);
  return *model->GetPointer<const Tables*>(slot(tflite::schema::Model::subgraphs));
}

std::vector<int> listed_tensors(const void* file, int subgraph, int field) {
  const Tables& subgraphs = subgraphs_in(file);
  if (static_cast<size_t>(subgraph) >= subgraphs.size()) refuse("its subgraph is not in the file");
  const auto* list = subgraphs[subgraph]->GetPointer<const flatbuffers::Vector<int>*>(slot(field));
  return list != nullptr ? std::vector<int>(list->begin(), list->end()) : std::vector<int>();
}

}  // namespace

std::optional<ModelFile> ModelFile::behind(const host::Context& context) {
  constexpr size_t kHeaderBytes = 8;
  for (const host::Tensor& tensor : std::span(context.tensors, context.tensors_size)) {
    const host::Allocation* const file = tensor.allocation;
    if (tensor.allocation_type == host::AllocationType::constant && file != nullptr &&
        file->bytes() >= kHeaderBytes && flatbuffers::BufferHasIdentifier(file->base(), "TFL3")) {
      return ModelFile(file->base());
    }
  }
  return std::nullopt;
}

std::size_t ModelFile::subgraph_count() const { return subgraphs_in(bytes_).size(); }

std::vector<int> ModelFile::inputs(int subgraph) const {
  return listed_tensors(bytes_, subgraph, tflite::schema::SubGraph::inputs);
}

std::vector<int> ModelFile::outputs(int subgraph) const {
  return listed_tensors(bytes_, subgraph, tflite::schema::SubGraph::outputs);
}

}  // namespace treadle::plugins::litert
