#include "backend/opencl/codegen/source.h"

#include <algorithm>

#include "core/error.h"
#include "util/text.h"

namespace treadle::opencl {
namespace {

struct Template {
  std::string_view file;
  std::string_view text;
};

const std::initializer_list<Template> kTemplates = {
#include "kernel_templates.inc"
};

Hash hash_of_templates() {
  Hash hash;
  for (const Template& each : kTemplates) hash = hash_of(each.text, hash);
  return hash;
}

class ParameterList {
 public:
  void add(std::string_view type, std::string name) {
    parameters_.push_back(fmt::format("{} {}", type, name));
    arguments_.push_back(std::move(name));
  }

  /// Returns the code that reads it.
  std::string add_word() {
    constexpr size_t kLanes = KernelSource::kWordsPerVector;
    const size_t vector = words_ / kLanes;
    const size_t lane = words_++ % kLanes;
    if (lane == 0) add(fmt::format("const int{}", kLanes), fmt::format("words{}", vector));
    return fmt::format("words{}.s{:x}", vector, lane);
  }

  std::string definitions() const {
    return fmt::format("#define PARAMETERS {}\n#define ARGUMENTS {}\n", join(parameters_),
                       join(arguments_));
  }

 private:
  std::vector<std::string> parameters_;
  std::vector<std::string> arguments_;
  size_t words_ = 0;
};

/// `bases` has one entry for each of its copies.
std::string define_buffer(const BufferParameter& buffer, std::span<const size_t> bases,
                          ParameterList& parameters) {
  std::string pointer;
  for (size_t copy = 0; copy < bases.size(); ++copy) {
    const std::string low = parameters.add_word();
    const std::string offset = fmt::format("upsample({}, (uint){})", parameters.add_word(), low);
    if (copy + 1 < bases.size()) pointer += fmt::format("get_group_id(2) == {} ? ", copy);
    pointer +=
        fmt::format("base{} + {}{}", bases[copy], offset, copy + 1 < bases.size() ? " : " : "");
  }
  if (buffer.locations[0].is_image) {
    if (bases.size() > 1) fail(ErrorCode::internal, "copies cannot choose among images");
    return fmt::format("#define {} base{}\n", buffer.name, bases[0]);
  }
  return fmt::format("#define {} ((__global {}{}*)({}))\n", buffer.name,
                     buffer.is_written ? "" : "const ", storage_type(buffer.locations[0].dtype),
                     pointer);
}

/// The macros for a kernel's buffers and sizes. Its own parameters follow those in `parameters`.
std::string parameter_definitions(const KernelSource& source, ParameterList parameters = {}) {
  constexpr std::array kBaseTypes = {"__global const uchar* restrict", "__global uchar* restrict",
                                     "__read_only image2d_t", "__read_only image1d_buffer_t"};
  for (size_t base = 0; base < source.bases.size(); ++base) {
    parameters.add(kBaseTypes.at(static_cast<size_t>(source.bases[base])),
                   fmt::format("base{}", base));
  }
  std::string text = fmt::format("#define WORK_ITEMS {}\n", source.kernel->work_items);
  std::span<const size_t> bases = source.base_of_location;
  for (const BufferParameter& buffer : source.kernel->buffers) {
    text += define_buffer(buffer, bases.first(buffer.locations.size()), parameters);
    bases = bases.subspan(buffer.locations.size());
  }
  for (const auto& [name, value, is_argument] : source.kernel->sizes) {
    const auto constant = static_cast<std::int32_t>(value.hint());
    text += fmt::format("#define {} ((int){})\n", name,
                        is_argument ? parameters.add_word() : std::to_string(constant));
  }
  return text + parameters.definitions();
}

}  // namespace

std::string with_own_macros(std::string text) {
  constexpr std::string_view kDefine = "#define ";
  std::string lines;
  for (size_t at = text.find(kDefine); at != std::string::npos; at = text.find(kDefine, at)) {
    at += kDefine.size();
    lines.append("#undef ").append(text, at, text.find_first_of(" (\n", at) - at) += '\n';
  }
  return text += lines;
}

std::string body_of(const Kernel& kernel) {
  std::string text = kernel.definitions;
  for (const std::string_view file : kernel.templates) text += kernel_template(file);
  return text;
}

Hash fingerprint(const Kernel& kernel) {
  static const Hash kAllTemplates = hash_of_templates();
  std::string names = join(kernel.templates);
  Integers numbers = {static_cast<int64_t>(kernel.work_items)};
  for (const auto& [name, locations, is_written] : kernel.buffers) {
    names.append(" ").append(name);
    numbers.insert(numbers.end(),
                   {std::ssize(locations), static_cast<int64_t>(locations[0].dtype), is_written});
  }
  for (const auto& [name, value, is_argument] : kernel.sizes) {
    names.append(" ").append(name);
    numbers.push_back(is_argument ? INT64_MIN : value.hint());
  }
  const Hash text = hash_of(kernel.parts, hash_of(kernel.definitions, kAllTemplates));
  return hash_of_numbers(numbers, hash_of(names, text));
}

Hash KernelSource::key() const {
  Integers numbers(base_of_location.begin(), base_of_location.end());
  for (const Base base : bases) numbers.push_back(static_cast<int64_t>(base));
  return hash_of_numbers(numbers, fingerprint(*kernel));
}

std::string KernelSource::text() const {
  return with_own_macros(fmt::format("#define KERNEL_NAME {}\n{}{}{}{}",
                                     kernel_name(*kernel, key()), parameter_definitions(*this),
                                     kernel->parts, kernel_template("whole.cl"), body_of(*kernel)));
}

std::string KernelSource::text_as_link(std::string_view name, size_t work_items) const {
  ParameterList place;
  place.add("const int8", "place");
  return with_own_macros(
      fmt::format("#define KERNEL_NAME {}\n{}{}{}{}{}{}", name, parameter_definitions(*this, place),
                  kernel_template("link_grid.cl"),
                  kernel->work_items < work_items ? kernel_template("partial_barrier.cl") : "",
                  kernel->parts, kernel_template("link.cl"), body_of(*kernel)));
}

size_t KernelSource::vectors() const {
  const size_t sizes = std::ranges::count(kernel->sizes, true, &SizeParameter::is_argument);
  return ceil_divide(2 * base_of_location.size() + sizes, kWordsPerVector);
}

std::string kernel_name(const Kernel& kernel, Hash key) {
  const std::string_view file = kernel.templates.back();
  return fmt::format("{}_{:016x}", file.substr(0, file.find('.')), key.low);
}

std::string_view kernel_template(std::string_view file) {
  const auto* found = std::ranges::find(kTemplates, file, &Template::file);
  if (found == kTemplates.end()) fail(ErrorCode::internal, "there is no template {}", file);
  return found->text;
}

std::string_view storage_type(DataType dtype) {
  static constexpr std::array<std::string_view, 12> kNames = {"float",  "half", "double", "char",
                                                              "short",  "int",  "long",   "uchar",
                                                              "ushort", "uint", "ulong",  "uchar"};
  return kNames.at(static_cast<size_t>(dtype));
}

std::string_view value_type(DataType dtype) {
  return storage_type(dtype == DataType::float16 ? DataType::float32 : dtype);
}

}  // namespace treadle::opencl
