#include "platform/dynamic_library.h"

#include <dlfcn.h>

namespace treadle {

std::optional<DynamicLibrary> DynamicLibrary::load(const char* name) {
  void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return DynamicLibrary(handle);
}

std::string DynamicLibrary::last_error() {
  const char* text = dlerror();
  return text == nullptr ? "" : text;
}

void* DynamicLibrary::symbol(const char* name) const { return dlsym(handle_, name); }

}  // namespace treadle
