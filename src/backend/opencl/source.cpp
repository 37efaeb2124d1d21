#include "backend/opencl/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace treadle::opencl {
namespace {

struct Template {
  std::string_view file;
  std::string_view text;
};

const std::initializer_list<Template> kTemplates = {
#include "kernel_templates.inc"
};

std::string parameter_definitions(const Kernel& kernel) {
  std::string text;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const auto& [name, location, is_written] : kernel.buffers) {
    parameters.push_back(fmt::format("__global {}{}* restrict {}_buffer, const long {}_offset",
                                     is_written ? "" : "const ", storage_type(location.dtype), name,
                                     name));
    arguments.push_back(fmt::format("{0}_buffer, {0}_offset", name));
    text += fmt::format("#define {0} ({0}_buffer + {0}_offset)\n", name);
  }
  for (const auto& [name, value, is_argument] : kernel.sizes) {
    if (is_argument) {
      parameters.push_back("const int " + name);
      arguments.push_back(name);
    } else {
      text += fmt::format("#define {} ((int){})\n", name, value);
    }
  }
  return text + fmt::format("#define PARAMETERS {}\n#define ARGUMENTS {}\n#define WORK_ITEMS {}\n",
                            join(parameters), join(arguments), kernel.work_items);
}

std::string undefine_macros(std::string_view text) {
  constexpr std::string_view kDefine = "#define ";
  std::string lines;
  for (size_t at = text.find(kDefine); at != std::string_view::npos; at = text.find(kDefine, at)) {
    at += kDefine.size();
    lines.append("#undef ").append(text.substr(at, text.find_first_of(" (\n", at) - at)) += '\n';
  }
  return lines;
}

}  // namespace

KernelSource source_of(const Kernel& kernel) {
  std::string text = parameter_definitions(kernel) + kernel.definitions;
  for (const std::string_view file : kernel.templates) text += kernel_template(file);
  const Hash key = hash_of(text);
  const std::string_view file = kernel.templates.back();
  std::string name = fmt::format("{}_{:016x}", file.substr(0, file.find('.')), key.low);
  text = fmt::format("#define KERNEL_NAME {}\n{}", name, text);
  return {key, std::move(name), text + undefine_macros(text)};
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
