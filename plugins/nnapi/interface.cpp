// The functions of NeuralNetworks.h, in its order.
#include <algorithm>
#include <limits>
#include <utility>

#include "nnapi/handles.h"
#include "treadle/treadle.h"

using namespace treadle::neuralnetworks;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::int64_t kFeatureLevel = ANEURALNETWORKS_FEATURE_LEVEL_8;

/// A cache line.
constexpr std::uint32_t kPreferredBytes = 64;

DeviceTypeCode type_of_device(const treadle::Device& device) {
  if (device.kind == "cpu") return ANEURALNETWORKS_DEVICE_CPU;
  return device.kind == "gpu" ? ANEURALNETWORKS_DEVICE_GPU : ANEURALNETWORKS_DEVICE_ACCELERATOR;
}

/// Clients know Android's plain implementation by its name, and avoid it.
std::vector<ANeuralNetworksDevice>& all_devices() {
  static std::vector<ANeuralNetworksDevice> list = [] {
    std::vector<ANeuralNetworksDevice> found;
    for (const treadle::Device& device : treadle::devices()) {
      if (!device.why_left_out.empty()) continue;
      found.push_back({device.id, (device.id == "reference" ? "nnapi-" : "treadle-") + device.id,
                       std::string(treadle::version()) + ", " + device.name,
                       type_of_device(device)});
    }
    return found;
  }();
  return list;
}

std::vector<std::string> backends_of(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  check_given(devices);
  check(count > 0, "it needs a device");
  std::vector<std::string> backends;
  for (const ANeuralNetworksDevice* device : std::span(devices, count)) {
    check(std::ranges::count(backends, given(device).backend) == 0, "a device is named twice");
    backends.push_back(device->backend);
  }
  return backends;
}

Indices indices_of(const uint32_t* indices, uint32_t count) {
  const std::span list = given(indices, count);
  return {list.begin(), list.end()};
}

void tell_preferred_bytes(const ANeuralNetworksCompilation* compilation, Direction direction,
                          uint32_t index, uint32_t* bytes) {
  check_given(compilation, bytes);
  compilation->compilation->check_finished();
  type_of_end(compilation->compilation->graph(), direction, index);
  *bytes = kPreferredBytes;
}

std::span<std::byte> bytes_of(const void* buffer, size_t length) {
  // Nothing writes to an input.
  return {const_cast<std::byte*>(given(static_cast<const std::byte*>(buffer), length).data()),
          length};
}

void check_fits(bool fits) {
  check(fits, "the output's buffer is too small", ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE);
}

std::shared_future<int> start(const std::shared_ptr<Request>& request,
                              std::vector<std::shared_future<int>> awaited, Nanoseconds timeout) {
  request->begin();
  try {
    return std::async(std::launch::async, [own = request, earlier = std::move(awaited),
                                           timeout]() mutable {
      // Letting go of them keeps a long chain of events from holding all its executions.
      const std::shared_ptr<Request> running = std::move(own);
      const bool can_start =
          std::ranges::all_of(std::exchange(earlier, {}), [](const std::shared_future<int>& event) {
            return event.get() == ANEURALNETWORKS_NO_ERROR;
          });
      return can_start ? running->compute(timeout) : running->complete(ANEURALNETWORKS_OP_FAILED);
    });
  } catch (const std::exception&) {
    request->complete(ANEURALNETWORKS_OP_FAILED);
    throw;
  }
}

}  // namespace

int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return kFeatureLevel; }

uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return kDefaultLoopTimeout.count(); }

uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return kMaximumLoopTimeout.count(); }

int ANeuralNetworks_getDeviceCount(uint32_t* count) {
  return result_of([&] { given(count) = all_devices().size(); });
}

int ANeuralNetworks_getDevice(uint32_t index, ANeuralNetworksDevice** device) {
  return result_of([&] {
    check_given(device);
    check(index < all_devices().size(), "there is no such device");
    *device = &all_devices()[index];
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return result_of([&] { given(name) = given(device).name.c_str(); });
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return result_of([&] { given(type) = given(device).type; });
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return result_of([&] { given(version) = given(device).version.c_str(); });
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device, int64_t* level) {
  return result_of([&] {
    check_given(device);
    given(level) = kFeatureLevel;
  });
}

int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return result_of([&] { check_given(device); });
}

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return create(model, [&] { return std::make_shared<Graph>(); });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { destroy(model); }

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return result_of([&] { given(model).graph->add_operand(given(type)); });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length) {
  return result_of(
      [&] { given(model).graph->set_value(index, bytes_of(buffer, length).data(), length); });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length) {
  return result_of([&] {
    given(model).graph->set_value(
        index, given(memory).memory->region(Direction::input, offset, length).data(), length);
  });
}

int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value) {
  return result_of([&] { given(model).graph->set_model(index, given(value).graph); });
}

int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* scales) {
  return result_of([&] { given(model).graph->set_channel_scales(index, given(scales)); });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t input_count,
                                      const uint32_t* inputs, uint32_t output_count,
                                      const uint32_t* outputs) {
  return result_of([&] {
    given(model).graph->add_operation(
        {type, indices_of(inputs, input_count), indices_of(outputs, output_count)});
  });
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs) {
  return result_of([&] {
    given(model).graph->identify(indices_of(inputs, input_count),
                                 indices_of(outputs, output_count));
  });
}

int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model, bool allow) {
  return result_of([&] { given(model).graph->relax(allow); });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return result_of([&] { given(model).graph->finish(); });
}

int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices, uint32_t count,
    bool* supported) {
  return result_of([&] {
    check_given(model, supported);
    const std::vector<bool> flags =
        supported_operations(*model->graph, backends_of(devices, count));
    std::copy(flags.begin(), flags.end(), supported);
  });
}

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation) {
  return create(compilation, [&] {
    return std::make_shared<Compilation>(given(model).graph, std::vector<std::string>());
  });
}

int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t count,
                                                ANeuralNetworksCompilation** compilation) {
  return create(compilation, [&] {
    check_given(model);
    return std::make_shared<Compilation>(model->graph, backends_of(devices, count));
  });
}

void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation) {
  destroy(compilation);
}

int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference) {
  return result_of([&] { given(compilation).compilation->set_preference(preference); });
}

int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority) {
  return result_of([&] { given(compilation).compilation->set_priority(priority); });
}

int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* folder, const uint8_t* token) {
  return result_of([&] {
    check_given(folder, token);
    given(compilation).compilation->set_cache_folder(folder);
  });
}

int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t duration) {
  return result_of([&] { given(compilation).compilation->set_timeout(Nanoseconds(duration)); });
}

int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation) {
  return result_of([&] { given(compilation).compilation->finish(); });
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* bytes) {
  return result_of([&] { tell_preferred_bytes(compilation, Direction::input, index, bytes); });
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* bytes) {
  return result_of([&] { tell_preferred_bytes(compilation, Direction::input, index, bytes); });
}

int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* bytes) {
  return result_of([&] { tell_preferred_bytes(compilation, Direction::output, index, bytes); });
}

int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* bytes) {
  return result_of([&] { tell_preferred_bytes(compilation, Direction::output, index, bytes); });
}

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution) {
  return create(execution,
                [&] { return std::make_shared<Request>(given(compilation).compilation); });
}

void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution) { destroy(execution); }

int ANeuralNetworksExecution_enableInputAndOutputPadding(ANeuralNetworksExecution* execution,
                                                         bool enable) {
  return result_of([&] { given(execution).request->allow_padding(enable); });
}

int ANeuralNetworksExecution_setReusable(ANeuralNetworksExecution* execution, bool reusable) {
  return result_of([&] { given(execution).request->set_reusable(reusable); });
}

int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure) {
  return result_of([&] { given(execution).request->set_measured(measure); });
}

int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration) {
  return result_of([&] { given(execution).request->set_timeout(Nanoseconds(duration)); });
}

int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution,
                                            uint64_t duration) {
  return result_of([&] { given(execution).request->set_loop_timeout(Nanoseconds(duration)); });
}

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length) {
  return result_of([&] {
    given(execution).request->set_buffer(Direction::input, index, type, bytes_of(buffer, length));
  });
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length) {
  return result_of([&] {
    given(execution).request->set_buffer(Direction::output, index, type, bytes_of(buffer, length));
  });
}

int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length) {
  return result_of([&] {
    given(execution).request->set_memory(Direction::input, index, type, given(memory).memory,
                                         offset, length);
  });
}

int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length) {
  return result_of([&] {
    given(execution).request->set_memory(Direction::output, index, type, given(memory).memory,
                                         offset, length);
  });
}

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
  const int result = result_of([&] { given(execution).request->begin(); });
  return result == ANEURALNETWORKS_NO_ERROR ? execution->request->compute() : result;
}

int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst) {
  int result = result_of([&] {
    check_given(execution, burst);
    check(burst->compilation == execution->request->compilation(),
          "the burst is of another compilation");
    check_state(!burst->is_busy.exchange(true), "the burst is in use");
  });
  if (result != ANEURALNETWORKS_NO_ERROR) return result;
  result = ANeuralNetworksExecution_compute(execution);
  burst->is_busy = false;
  return result;
}

int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event) {
  return create(event, [&] { return start(given(execution).request, {}, {}); });
}

int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t count, uint64_t duration, ANeuralNetworksEvent** event) {
  return create(event, [&] {
    const std::shared_ptr<Request>& request = given(execution).request;
    std::vector<std::shared_future<int>> awaited;
    for (const ANeuralNetworksEvent* dependency : given(dependencies, count)) {
      awaited.push_back(given(dependency).result);
    }
    if (duration > 0) request->compilation()->check_single_device();
    request->check_output_sizes();
    return start(request, std::move(awaited), Nanoseconds(duration));
  });
}

int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank) {
  return result_of([&] {
    check_given(execution, rank);
    const auto [shape, fits] = execution->request->output_shape(index);
    *rank = shape.size();
    check_fits(fits);
  });
}

int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions) {
  return result_of([&] {
    check_given(execution, dimensions);
    const auto [shape, fits] = execution->request->output_shape(index);
    check(!shape.empty(), "a scalar has no dimensions");
    std::ranges::copy(shape, dimensions);
    check_fits(fits);
  });
}

int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution, int32_t code,
                                         uint64_t* duration) {
  return result_of([&] {
    check_given(execution, duration);
    *duration = std::numeric_limits<uint64_t>::max();
    check(code >= ANEURALNETWORKS_DURATION_ON_HARDWARE &&
              code <= ANEURALNETWORKS_FENCED_DURATION_IN_DRIVER,
          "there is no such DurationCode");
    if (const auto measured = execution->request->duration()) *duration = measured->count();
  });
}

int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst) {
  return create(burst, [&] {
    given(compilation).compilation->check_finished();
    return compilation->compilation;
  });
}

void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst) { destroy(burst); }

int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event) {
  const int result = result_of([&] { check_given(event); });
  return result == ANEURALNETWORKS_NO_ERROR ? event->result.get() : result;
}

void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event) {
  if (event != nullptr) event->result.wait();
  destroy(event);
}

int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory) {
  return create(memory, [&] { return std::make_shared<SharedMemory>(size, protect, fd, offset); });
}

int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* desc,
                                         ANeuralNetworksMemory** memory) {
  return create(memory, [&] { return std::make_shared<SharedMemory>(given(desc).description); });
}

int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* source,
                               const ANeuralNetworksMemory* destination) {
  return result_of([&] { given(destination).memory->copy_from(*given(source).memory); });
}

void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory) { destroy(memory); }

int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** desc) {
  return create(desc, [&] { return MemoryDescription(); });
}

void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* desc) { destroy(desc); }

int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* desc,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency) {
  return result_of([&] {
    given(desc).description.add_role(given(compilation).compilation, Direction::input, index,
                                     frequency);
  });
}

int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* desc,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency) {
  return result_of([&] {
    given(desc).description.add_role(given(compilation).compilation, Direction::output, index,
                                     frequency);
  });
}

int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* desc, uint32_t rank,
                                            const uint32_t* dimensions) {
  return result_of([&] { given(desc).description.set_dimensions(given(dimensions, rank)); });
}

int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* desc) {
  return result_of([&] { given(desc).description.finish(); });
}

int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* buffer,
                                                    ANeuralNetworksMemory** memory) {
  return result_of([&] {
    given(memory) = nullptr;
    check_given(buffer);
    check(false, "only Android has hardware buffers");
  });
}

int ANeuralNetworksEvent_createFromSyncFenceFd(int fd, ANeuralNetworksEvent** event) {
  return result_of([&] {
    given(event) = nullptr;
    check(false, fd < 0 ? "the descriptor is not valid" : "only Android has sync fences");
  });
}

int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* fd) {
  return result_of([&] {
    given(fd) = -1;
    check_given(event);
    check(false, "the event is not backed by a sync fence");
  });
}
