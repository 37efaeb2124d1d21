// What the interface's pointers point to. They share what they hold, so they may be freed in any
// order.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <string>

#include "nnapi/request.h"

struct ANeuralNetworksDevice {
  std::string backend;
  std::string name;
  std::string version;
  DeviceTypeCode type;
};

struct ANeuralNetworksModel {
  std::shared_ptr<treadle::neuralnetworks::Graph> graph;
};

struct ANeuralNetworksCompilation {
  std::shared_ptr<treadle::neuralnetworks::Compilation> compilation;
};

struct ANeuralNetworksExecution {
  std::shared_ptr<treadle::neuralnetworks::Request> request;
};

/// Every execution reuses its compilation's memory already, so a burst holds none of its own.
struct ANeuralNetworksBurst {
  std::shared_ptr<const treadle::neuralnetworks::Compilation> compilation;
  std::atomic<bool> is_busy = false;
};

struct ANeuralNetworksEvent {
  std::shared_future<int> result;
};

struct ANeuralNetworksMemory {
  std::shared_ptr<treadle::neuralnetworks::SharedMemory> memory;
};

struct ANeuralNetworksMemoryDesc {
  treadle::neuralnetworks::MemoryDescription description;
};

namespace treadle::neuralnetworks {

/// What a pointer that must be given points to.
template <typename Target>
Target& given(Target* pointer) {
  check_given(pointer);
  return *pointer;
}

template <typename Element>
std::span<const Element> given(const Element* elements, size_t count) {
  if (count > 0) check_given(elements);
  return {elements, count};
}

/// The body of a function that makes a handle around what `make` gives. If it fails, that is null.
template <typename Handle, typename Maker>
int create(Handle** handle, const Maker& make, const char* caller = __builtin_FUNCTION()) noexcept {
  return result_of(
      [&] {
        given(handle) = nullptr;
        *handle = new Handle{make()};  // The caller owns it.
      },
      caller);
}

template <typename Handle>
void destroy(Handle* handle) noexcept {
  const std::unique_ptr<Handle> owner(handle);
}

}  // namespace treadle::neuralnetworks
