#include "formats/trace.h"

#include <map>

#include "support/json.h"

namespace treadle::cli {

std::string serialize_trace(const std::vector<KernelTime>& kernels) {
  Json events = Json::array();
  std::map<std::string, std::size_t> tracks;
  for (const KernelTime& kernel : kernels) {
    const auto [track, is_new] = tracks.try_emplace(kernel.backend, tracks.size() + 1);
    if (is_new) {
      events.push_back({{"name", "thread_name"},
                        {"ph", "M"},
                        {"pid", 1},
                        {"tid", track->second},
                        {"args", {{"name", kernel.backend}}}});
    }
    const Json details = {
        {"method", kernel.method}, {"operations", kernel.operations}, {"bytes", kernel.bytes}};
    events.push_back({{"name", kernel.node},
                      {"cat", kernel.backend},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", track->second},
                      {"ts", 1000 * kernel.start_ms},
                      {"dur", 1000 * kernel.milliseconds},
                      {"args", details}});
  }
  return to_text({{"traceEvents", events}, {"displayTimeUnit", "ns"}}, 2) + "\n";
}

}  // namespace treadle::cli
