#include "backend/factory.h"

#include <algorithm>

#include "util/text.h"

namespace treadle::backend {

void OwnOptions::declare(std::initializer_list<std::string_view> names,
                         const std::function<void(OptionText)>& set) {
  declared_.insert(declared_.end(), names);
  for (const OptionText& text : given_) {
    if (std::ranges::count(names, text.name) > 0) set(text);
  }
}

void OwnOptions::declare_precision(Settings& settings) {
  declare({"fast_math", "FastMathEnabled"},
          [&](OptionText text) { settings.fast_math = text.flag(); });
  declare({"fp16"}, [&](OptionText text) { settings.fp16 = text.flag(); });
}

void OwnOptions::refuse_others(std::string_view backend) const {
  for (const OptionText& text : given_) {
    if (std::ranges::count(declared_, text.name) > 0) continue;
    fail_unknown(fmt::format("{} option", backend), text.name, declared_);
  }
}

Device Factory::choose(std::string_view choice) const {
  std::vector<std::string> names;
  for (const Device& device : devices()) {
    if (matches(device, choice)) return device;
    names.push_back(fmt::format("{} ({})", device.id, device.name));
  }
  if (names.empty()) fail(ErrorCode::device, "the backend '{}' has no device", name());
  fail(ErrorCode::invalid_argument, "no device of the backend '{}' matches '{}'; there is {}",
       name(), choice, join(names));
}

SubjectSource Factory::test_subjects(const Device& device) const {
  return [this, device](const ir::Graph& /*graph*/, const Settings& settings) {
    const Options options{.fast_math = settings.fast_math, .fp16 = settings.fp16, .cache = false};
    const auto create = [this, device, options] {
      OwnOptions none;
      return configure(options, none)(device).backend;
    };
    return std::vector<TestSubject>{{create}};
  };
}

bool matches(const Device& device, std::string_view choice) {
  if (choice.empty()) return true;
  if (choice.find_first_not_of("0123456789") == std::string_view::npos) {
    return device.id == fmt::format("{}:{}", device.backend, choice);
  }
  const std::string text = lower_case(device.name + " " + device.details);
  return text.find(lower_case(std::string(choice))) != std::string::npos;
}

}  // namespace treadle::backend
