#include "backend/opencl/driver/properties.h"

#include <fmt/core.h>

#include <algorithm>

namespace treadle::opencl {
namespace {

/// Their pointers take half of the 4 KiB that a kernel's parameters may have.
constexpr size_t kNvidiaChainBuffers = 256;

// Queries of extensions that older headers lack.
constexpr cl_device_info kComputeCapability = 0x4000;  // CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV
constexpr cl_device_info kAmdTopology = 0x4037;        // CL_DEVICE_TOPOLOGY_AMD
constexpr cl_device_info kPciBusInfo = 0x410F;         // CL_DEVICE_PCI_BUS_INFO_KHR
constexpr cl_device_info kSubgroupSizes = 0x4108;      // CL_DEVICE_SUB_GROUP_SIZES_INTEL

/// Half of what is promised, as the estimates are rough. Panfrost kills a job after 500 ms.
constexpr double kGpuLaunchNanoseconds = 50e6;

const Architecture& architecture_of(const Properties& device) {
  if (device.is_of_type(CL_DEVICE_TYPE_CPU)) return kProcessor;
  if (!device.is_of_type(CL_DEVICE_TYPE_GPU)) return kUnknownGpu;
  return recognize_gpu(device.text(CL_DEVICE_VENDOR), device.text(CL_DEVICE_NAME));
}

int64_t compute_units_of(const Properties& device, const Architecture& architecture) {
  const int64_t reported = device.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  const int64_t in_one = is_driven_by_mesa(device) ? 1 : architecture.reported_units;
  return std::max<int64_t>((reported + in_one - 1) / in_one, 1);
}

bool has_opencl_3(const Properties& device) {
  return device.text(CL_DEVICE_VERSION).starts_with("OpenCL 3.");
}

/// Some releases of Intel's compiler fail on Khronos's form, so the plain one is taken where it
/// does as well.
DotProduct dot_product_of(const Properties& device, const Architecture& architecture) {
  if (architecture.finds_dot_products) return DotProduct::plain;
  if (device.has_extension("cl_arm_integer_dot_product_accumulate_int8")) {
    return DotProduct::arm_accumulating;
  }
  if (device.has_extension("cl_arm_integer_dot_product_int8")) return DotProduct::arm;
  // Mesa offers it on all GPUs, and emulates it on most.
  const bool has_khronos = device.has_extension("cl_khr_integer_dot_product") &&
                           has_opencl_3(device) && &architecture != &kIntelGen9 &&
                           &architecture != &kAmdVega;
  return has_khronos ? DotProduct::khronos : DotProduct::none;
}

/// Khronos's need OpenCL C 3.0. Where variants are trusted without a trial, subgroups have never
/// run.
Subgroups subgroups_of(const Properties& device, const Architecture& architecture) {
  if (architecture.is_tested) return Subgroups::none;
  if (device.has_extension("cl_intel_subgroups")) return Subgroups::intel;
  return device.has_extension("cl_khr_subgroups") && has_opencl_3(device) ? Subgroups::khronos
                                                                          : Subgroups::none;
}

bool can_fix_subgroups(const Properties& device, const Architecture& architecture) {
  return subgroups_of(device, architecture) == Subgroups::intel &&
         device.has_extension("cl_intel_required_subgroup_size") &&
         std::ranges::count(device.get<std::array<size_t, 8>>(kSubgroupSizes), kFixedSubgroupSize) >
             0;
}

int64_t image_limit(const Properties& device, cl_device_info limit) {
  if (device.get<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return 0;
  return static_cast<int64_t>(std::min<size_t>(device.get<size_t>(limit), INT32_MAX));
}

}  // namespace

Properties::Properties(const Api& api, cl_device_id id)
    : api_(api), id_(id), extensions_(" " + text(CL_DEVICE_EXTENSIONS) + " ") {}

std::string Properties::text(cl_device_info property) const {
  size_t size = 0;
  api_.clGetDeviceInfo(id_, property, 0, nullptr, &size);
  std::string value(size, '\0');
  api_.clGetDeviceInfo(id_, property, size, value.data(), nullptr);
  return value.substr(0, value.find_last_not_of(std::string_view(" \0", 2)) + 1);
}

bool Properties::has_extension(std::string_view name) const {
  return extensions_.find(fmt::format(" {} ", name)) != std::string::npos;
}

Traits read_traits(const Properties& device) {
  const Architecture& architecture = architecture_of(device);
  const int64_t compute_units = compute_units_of(device, architecture);
  const size_t widest = device.get<std::array<size_t, 16>>(CL_DEVICE_MAX_WORK_ITEM_SIZES)[0];
  const size_t work_items = std::min(device.get<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), widest);
  const auto max_buffer_bytes = device.get<cl_long>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  const auto float_config = device.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  const bool has_ptx = device.has_extension("cl_nv_device_attribute_query") &&
                       device.get<cl_uint>(kComputeCapability) >= 8;
  return {
      .architecture = &architecture,
      .compute_units = compute_units,
      .max_work_items = std::max<int64_t>(static_cast<int64_t>(work_items), 1),
      .local_memory_bytes = static_cast<int64_t>(device.get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE)),
      .max_buffer_bytes = max_buffer_bytes > 0 ? max_buffer_bytes : INT64_MAX,
      .has_fast_local_memory = architecture.has_fast_local_memory.value_or(
          device.get<cl_uint>(CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL),
      .has_float64 = device.has_extension("cl_khr_fp64"),
      .has_half_arithmetic = device.has_extension("cl_khr_fp16"),
      .dot_product = dot_product_of(device, architecture),
      .subgroups = subgroups_of(device, architecture),
      .can_fix_subgroups = can_fix_subgroups(device, architecture),
      .can_divide_exactly = (float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .has_denormals = (float_config & CL_FP_DENORM) != 0,
      .shares_host_memory = device.get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
      .imports_host_memory = device.has_extension("cl_arm_import_memory_host"),
      .has_command_buffers =
          &architecture != &kProcessor && device.has_extension("cl_khr_command_buffer"),
      .has_tensor_cores = has_ptx,
      .max_image_side = std::min(image_limit(device, CL_DEVICE_IMAGE2D_MAX_WIDTH),
                                 image_limit(device, CL_DEVICE_IMAGE2D_MAX_HEIGHT)),
      .max_image_buffer_pixels = image_limit(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
      .max_chain_buffers = has_ptx ? kNvidiaChainBuffers : 0,
      .max_launch_nanoseconds = &architecture == &kProcessor ? INFINITY : kGpuLaunchNanoseconds,
      .operation_nanoseconds =
          2 * architecture.times.multiply_add / static_cast<double>(compute_units),
  };
}

std::string why_unusable(const Properties& device) {
  if (device.get<cl_bool>(CL_DEVICE_AVAILABLE) == CL_FALSE) return "its driver says it is absent";
  if (device.get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    return "its driver has no compiler";
  }
  const std::string language = device.text(CL_DEVICE_OPENCL_C_VERSION);
  if (language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1")) {
    return fmt::format("it has {}, and 1.2 is needed", language.substr(0, 12));
  }
  if (device.text(CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" &&
      !device.has_extension("cles_khr_int64")) {
    return "it lacks 64-bit integers";
  }
  return "";
}

bool is_driven_by_mesa(const Properties& device) {
  const std::string name = device.text(CL_DEVICE_NAME);
  return std::ranges::any_of(std::array{"Mesa", "radeonsi", "Panfrost", "zink"},
                             [&](const char* word) { return name.find(word) != name.npos; });
}

std::optional<std::array<unsigned, 3>> pci_address(const Properties& device) {
  if (device.has_extension("cl_khr_pci_bus_info")) {
    const auto [domain, bus, slot, function] = device.get<std::array<cl_uint, 4>>(kPciBusInfo);
    return {{domain << 8U | bus, slot, function}};
  }
  if (!device.has_extension("cl_amd_device_attribute_query")) return std::nullopt;
  const auto topology = device.get<std::array<cl_uchar, 24>>(kAmdTopology);
  if (topology[0] != 1) return std::nullopt;  // CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD
  return {{topology[21], topology[22], topology[23]}};
}

}  // namespace treadle::opencl
