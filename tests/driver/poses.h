// What some GPUs' drivers report, after published output of clinfo.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace treadle::test {

struct Pose {
  std::string_view key;
  const char* vendor;
  const char* name;
  /// Those that treadle asks for. Arm's dot products are missing, as no other driver runs them.
  const char* extensions;
  cl_uint compute_units;
  size_t work_items;
  cl_ulong local_kibibytes;
  cl_device_local_mem_type local_memory;
  cl_ulong buffer_mebibytes;
  bool divides_exactly;
  const char* profile = "FULL_PROFILE";
  const char* language = nullptr;  ///< If it is not the real driver's.
  std::array<cl_uint, 4> pci_address = {};
};

inline constexpr auto kPoses = std::to_array<Pose>({
    {"bifrost", "ARM", "Mali-G52 r1p0", "cl_khr_fp16 cl_arm_import_memory_host", 2, 384, 32,
     CL_GLOBAL, 512, false},
    {"valhall", "ARM", "Mali-G610 r0p0",
     "cl_khr_fp16 cl_khr_integer_dot_product cl_khr_subgroups cl_arm_import_memory_host "
     "cl_khr_command_buffer",
     4, 1024, 32, CL_GLOBAL, 2048, false},
    {"adreno", "QUALCOMM", "QUALCOMM Adreno(TM)", "cl_khr_fp16", 2, 1024, 32, CL_LOCAL, 1024,
     false},
    {"gen9", "Intel(R) Corporation", "Intel(R) UHD Graphics 620",
     "cl_khr_fp16 cl_khr_fp64 cl_intel_subgroups cl_intel_required_subgroup_size", 24, 256, 64,
     CL_LOCAL, 4095, true},
    {"xe", "Intel(R) Corporation", "Intel(R) Graphics [0x46d1]",
     "cl_khr_fp16 cl_intel_subgroups cl_intel_required_subgroup_size", 24, 512, 64, CL_LOCAL, 4095,
     true},
    {"vega", "Advanced Micro Devices, Inc.", "gfx90c:xnack-", "cl_khr_fp16 cl_khr_fp64", 8, 256, 64,
     CL_LOCAL, 208, true},
    {"rdna", "Advanced Micro Devices, Inc.", "gfx1103", "cl_khr_fp16 cl_khr_fp64", 6, 256, 64,
     CL_LOCAL, 2048, true},
});

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline std::string text_bytes(const char* text) { return {text, std::strlen(text) + 1}; }

/// Nothing where the real driver's answer stands.
inline std::optional<std::string> posed_answer(const Pose& pose, cl_device_info query) {
  constexpr cl_device_info kPciBusInfo = 0x410F;
  constexpr cl_device_fp_config kExact = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  switch (query) {
    case CL_DEVICE_TYPE: return bytes_of<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR: return text_bytes(pose.vendor);
    case CL_DEVICE_NAME: return text_bytes(pose.name);
    case CL_DEVICE_EXTENSIONS: return text_bytes(pose.extensions);
    case CL_DEVICE_PROFILE: return text_bytes(pose.profile);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return bytes_of(pose.compute_units);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return bytes_of(pose.work_items);
    case CL_DEVICE_LOCAL_MEM_SIZE: return bytes_of(pose.local_kibibytes << 10U);
    case CL_DEVICE_LOCAL_MEM_TYPE: return bytes_of(pose.local_memory);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return bytes_of(pose.buffer_mebibytes << 20U);
    case CL_DEVICE_SINGLE_FP_CONFIG:
      return bytes_of<cl_device_fp_config>(CL_FP_DENORM | (pose.divides_exactly ? kExact : 0));
    case kPciBusInfo: return bytes_of(pose.pci_address);
    case CL_DEVICE_OPENCL_C_VERSION:
      return pose.language != nullptr ? std::optional(text_bytes(pose.language)) : std::nullopt;
    default: return std::nullopt;
  }
}

/// As the clGet...Info functions give it.
inline cl_int give_answer(const std::string& answer, size_t size, void* value, size_t* needed) {
  if (needed != nullptr) *needed = answer.size();
  if (value == nullptr) return CL_SUCCESS;
  if (size < answer.size()) return CL_INVALID_VALUE;
  answer.copy(static_cast<char*>(value), answer.size());
  return CL_SUCCESS;
}

}  // namespace treadle::test
