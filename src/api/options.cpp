#include "api/options.h"

#include <array>
#include <cctype>
#include <climits>
#include <iomanip>
#include <sstream>

#include "backend/registry.h"
#include "core/error.h"
#include "core/guard.h"
#include "core/parse.h"
#include "platform/process.h"

namespace treadle {
namespace {

struct Field {
  std::string_view name;
  void (*set)(Options&, OptionText);
};

template <auto kField>
void set_list(Options& options, OptionText text) {
  (options.*kField).clear();
  for (std::string_view rest = text.value; !rest.empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    (options.*kField).emplace_back(rest.substr(0, comma));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
}

void set_placement(Options& options, OptionText text) {
  options.placement = static_cast<Placement>(text.choice({"cost", "order"}));
}

void set_preference(Options& options, OptionText text) {
  options.preference = static_cast<Preference>(text.choice({"latency", "throughput", "low_power"}));
}

void set_tuning(Options& options, OptionText text) {
  options.tuning = static_cast<Tuning>(text.choice({"none", "quick", "full"}));
}

void set_threads(Options& options, OptionText text) {
  options.threads = static_cast<int>(text.integer(0, INT_MAX));
}

void set_memory_limit(Options& options, OptionText text) { options.memory_limit = text.bytes(); }

void set_seed(Options& options, OptionText text) { options.seed = text.integer(0, UINT32_MAX); }

template <auto kField>
void set_flag(Options& options, OptionText text) {
  options.*kField = text.flag();
}

template <auto kField>
void set_path(Options& options, OptionText text) {
  options.*kField = text.value;
}

template <auto kField>
void set_seconds(Options& options, OptionText text) {
  options.*kField = text.positive_number();
}

constexpr auto kFields = std::to_array<Field>({
    {"backends", set_list<&Options::backends>},
    {"placement", set_placement},
    {"preference", set_preference},
    {"fast_math", set_flag<&Options::fast_math>},
    {"fp16", set_flag<&Options::fp16>},
    {"threads", set_threads},
    {"tuning", set_tuning},
    {"cache", set_flag<&Options::cache>},
    {"cache_dir", set_path<&Options::cache_dir>},
    {"cache_file", set_path<&Options::cache_file>},
    {"loop_timeout", set_seconds<&Options::loop_timeout>},
    {"deadline", set_seconds<&Options::deadline>},
    {"memory_limit", set_memory_limit},
    {"seed", set_seed},
    {"backend_libraries", set_list<&Options::backend_libraries>},
});

void check_seconds(std::string_view name, double seconds) {
  if (seconds > 0) return;
  fail(ErrorCode::invalid_argument, "{} should be a positive number of seconds, not {}", name,
       seconds);
}

/// Takes a word such as `fp16=true` or `cache_dir="my folder"` from the stream.
void set_from_word(Options& options, std::istream& words) {
  std::string name;
  while (words.peek() != EOF && words.peek() != '=' && std::isspace(words.peek()) == 0) {
    name += static_cast<char>(words.get());
  }
  if (words.get() != '=') fail(ErrorCode::invalid_argument, "'{}' should be NAME=VALUE", name);
  if (name == "backend_libraries") {
    fail(ErrorCode::invalid_argument, "only the program itself can set '{}'", name);
  }
  std::string value;
  if (words.peek() != EOF && std::isspace(words.peek()) == 0 && !(words >> std::quoted(value))) {
    fail(ErrorCode::invalid_argument, "the value of '{}' lacks its closing quote", name);
  }
  options.set(name, value);
}

}  // namespace

Options Options::from_environment() {
  constexpr const char* kVariable = "TREADLE_OPTIONS";
  try {
    return guarded([] {
      Options options;
      std::istringstream words(environment_variable(kVariable));
      while ((words >> std::ws).peek() != EOF) set_from_word(options, words);
      backend::check_names_and_values(options);
      return options;
    });
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", kVariable, error.what());
  }
}

void Options::set(std::string_view name, std::string_view value) {
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    backend_options[std::string(name.substr(0, dot))][std::string(name.substr(dot + 1))] = value;
    return;
  }
  std::vector<std::string_view> known;
  for (const Field& field : kFields) {
    if (field.name == name) return field.set(*this, {name, value});
    known.push_back(field.name);
  }
  fail_unknown("option", name, known);
}

const Options& runtime::checked(const Options& options) {
  check_seconds("loop_timeout", options.loop_timeout);
  if (options.deadline) check_seconds("deadline", *options.deadline);
  return options;
}

}  // namespace treadle
