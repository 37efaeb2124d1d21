// TreadleExecutionProvider, of which the host makes one for each of its sessions.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/report.h"
#include "onnxruntime/partition.h"

namespace treadle::plugins::ort {

constexpr const char* kProviderName = "TreadleExecutionProvider";

class Provider : public OrtEp {
 public:
  /// Throws if an option is wrong.
  Provider(const OrtSessionOptions& session_options, const OrtLogger& logger);

  /// What treadle took of the session that this thread made last. Empty before the first.
  static std::string describe_last_session();

 private:
  void claim_nodes(const OrtGraph* graph, OrtEpGraphSupportInfo* claimed);
  OrtNodeComputeInfo* compile(const OrtGraph* graph, const OrtNode* fused_node);
  void publish_report() const;

  Settings settings_;
  Names checked_inputs_;  ///< Of the graph that was offered last.

  Report compiled_;   ///< The nodes of all partitions so far.
  Report unclaimed_;  ///< The others, as of the last time that the main graph was offered.
  std::vector<std::unique_ptr<Partition>> partitions_;
};

}  // namespace treadle::plugins::ort
