// A shared library that is loaded at run time.
#pragma once

#include <optional>
#include <string>

namespace treadle {

/// It is never unloaded, since several GPU drivers crash if they are.
class DynamicLibrary {
 public:
  /// Nothing if the dynamic linker cannot find or load it.
  static std::optional<DynamicLibrary> load(const char* name);

  /// Why this thread's last `load` has failed, in the dynamic linker's words.
  static std::string last_error();

  /// Null if it has no such function.
  template <typename FunctionPointer>
  FunctionPointer function(const char* name) const {
    return reinterpret_cast<FunctionPointer>(symbol(name));
  }

 private:
  explicit DynamicLibrary(void* handle) : handle_(handle) {}
  void* symbol(const char* name) const;

  void* handle_;
};

}  // namespace treadle
