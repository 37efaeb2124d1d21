#include "api/start/backend_choice.h"

#include <utility>

#include "platform/files/paths.h"

namespace treadle::runtime {
namespace {

BackendChoice with_devices_listed_now(const Options& options) {
  backend::BackendEntries devices = backend::create_backends(options);
  BackendChoice choice{{devices.back()}};
  devices.pop_back();
  if (!devices.empty()) choice.open_devices = [devices] { return devices; };
  return choice;
}

BackendChoice with_devices_listed_later(Options options) {
  options.backends = {backend::host_backend_name()};
  BackendChoice choice{backend::create_backends(options)};
  // The environment and the working folder may change before the worker would read them.
  options.cache_dir =
      options.cache_dir.empty() ? default_cache_folder() : absolute_path(options.cache_dir);
  options.cache_file = absolute_path(options.cache_file);
  choice.open_devices = [options] { return backend::create_default_devices(options); };
  return choice;
}

}  // namespace

BackendChoice choose_backends(const Options& options) {
  if (!options.backends.empty()) return {backend::create_backends(options)};
  return backend::may_list_devices_later(options) ? with_devices_listed_later(options)
                                                  : with_devices_listed_now(options);
}

}  // namespace treadle::runtime
