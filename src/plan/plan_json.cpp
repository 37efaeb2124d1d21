// The plan as JSON.
#include <nlohmann/json.hpp>

#include "treadle/plan.h"

namespace treadle {

std::string Plan::to_json() const {
  using Json = nlohmann::ordered_json;
  Json all_steps = Json::array();
  for (const Step& step : steps) {
    Json nodes = Json::array();
    for (const Node& node : step.nodes) {
      nodes.push_back(
          {{"name", node.name}, {"op", node.op}, {"method", node.method}, {"reason", node.reason}});
    }
    all_steps.push_back({{"backend", step.backend}, {"device", step.device}, {"nodes", nodes}});
  }
  const Json plan = {{"steps", all_steps}, {"scratch_bytes", scratch_bytes}};
  // Names come from a file, and need not be UTF-8.
  return plan.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace treadle
