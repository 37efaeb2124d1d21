#include "backend/opencl/codegen/chain_source.h"

#include <fmt/core.h>

namespace treadle::opencl {
namespace {

/// The statement that runs a link. Work-items beyond its own pass it by.
std::string call_of(const KernelSource& kind, std::string_view name, size_t work_items) {
  const size_t own = kind.kernel->work_items;
  std::string call = own < work_items ? fmt::format("if (item < {}) ", own) : "";
  call += fmt::format("{}(place", name);
  for (size_t base = 0; base < kind.bases.size(); ++base) call += fmt::format(", BASE({})", base);
  for (size_t vector = 0; vector < kind.vectors(); ++vector) {
    call += fmt::format(", WORDS({})", vector);
  }
  return call + ", &locals);";
}

bool has_locals(const Kernel& kernel) {
  return kernel_template(kernel.templates.back()).find("DECLARE_LOCALS") != std::string_view::npos;
}

}  // namespace

Hash ChainSource::key() const {
  Hash hash = hash_of(fmt::format("{} {} {}", layout.links, layout.buffers, has_ptx));
  for (const KernelSource* kind : kinds) hash = hash_of(kind->key(), hash);
  return hash;
}

std::string ChainSource::name() const { return fmt::format("chain_{:016x}", key().low); }

std::string ChainSource::text() const {
  const std::string own = name();
  std::string links;
  std::string locals = "int none;";
  std::string cases;
  for (size_t index = 0; index < kinds.size(); ++index) {
    const KernelSource& kind = *kinds[index];
    const std::string link = fmt::format("{}_link{}", own, index);
    links += kind.text_as_link(link, layout.work_items);
    if (has_locals(*kind.kernel)) locals += fmt::format(" {0}_Locals {0};", link);
    cases += fmt::format("case {}: {} break; ", index, call_of(kind, link, layout.work_items));
  }
  std::string buffers;
  for (size_t buffer = 0; buffer < layout.buffers; ++buffer) {
    buffers += fmt::format(" X({})", buffer);
  }

  std::string macros;
  const auto define = [&](std::string_view macro, const auto& value) {
    macros += fmt::format("#define {} {}\n", macro, value);
  };
  define("KERNEL_NAME", own);
  define("SCOPE", own);
  define("HAS_PTX", has_ptx ? 1 : 0);
  define("WORK_ITEMS", layout.work_items);
  define("LINK_COUNT", layout.links);
  define("BUFFER_COUNT", layout.buffers);
  define("MAX_BASES", layout.max_bases);
  define("MAX_WORDS", layout.max_words);
  define("ALL_LOCALS", locals);
  define("FOR_BUFFERS(X)", buffers);
  define("RUN_LINKS", cases);
  return links + with_own_macros(macros.append(kernel_template("chain.cl")));
}

}  // namespace treadle::opencl
