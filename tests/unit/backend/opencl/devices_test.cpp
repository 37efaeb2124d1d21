// From what drivers report to Traits, and to the devices that are left out.
#include <gmock/gmock.h>

#include "../../../driver/poses.h"
#include "backend/opencl/support.h"

namespace treadle::test {
namespace {

using opencl::DeviceInfo;

/// The devices of a driver that has these.
std::vector<DeviceInfo> listed(std::vector<Pose> poses) {
  static std::vector<Pose> present;
  present = std::move(poses);
  opencl::Api api;
  api.clGetDeviceIDs = [](cl_platform_id, cl_device_type, cl_uint room, cl_device_id* ids,
                          cl_uint* count) -> cl_int {
    if (count != nullptr) *count = present.size();
    for (cl_uint at = 0; at < room; ++at) ids[at] = reinterpret_cast<cl_device_id>(&present[at]);
    return CL_SUCCESS;
  };
  api.clGetDeviceInfo = [](cl_device_id id, cl_device_info query, size_t size, void* value,
                           size_t* needed) -> cl_int {
    std::optional<std::string> answer = posed_answer(*reinterpret_cast<const Pose*>(id), query);
    if (query == CL_DEVICE_VERSION) answer = text_bytes("OpenCL 3.0");
    if (query == CL_DEVICE_AVAILABLE || query == CL_DEVICE_COMPILER_AVAILABLE) {
      answer = bytes_of<cl_bool>(CL_TRUE);
    }
    return answer ? give_answer(*answer, size, value, needed) : CL_INVALID_VALUE;
  };
  const opencl::Platform platform{api, nullptr};
  return opencl::find_devices({&platform, 1});
}

Pose pose_named(std::string_view key) { return *std::ranges::find(kPoses, key, &Pose::key); }

TEST(Architectures, AreKnownUnderTheirMakersDriversAndMesa) {
  const std::vector<std::array<const char*, 3>> names = {
      {"ARM", "Mali-G52 r1p0", "Mali Bifrost"},
      {"ARM", "Mali-T860", "Mali Bifrost"},
      {"ARM", "Mali-G57 r0p1", "Mali Valhall"},
      {"Arm", "Mali-G610 (Panfrost)", "Mali Valhall"},
      {"ARM", "Mali-G710 r0p0", "Mali Valhall"},
      {"QUALCOMM", "QUALCOMM", "Adreno"},
      {"Intel(R) Corporation", "Intel(R) UHD Graphics 630", "Intel Gen9"},
      {"Intel", "Mesa Intel(R) HD Graphics P530 (SKL GT2)", "Intel Gen9"},
      {"Intel(R) Corporation", "Intel(R) UHD Graphics 770", "Intel Xe-LP"},
      {"Intel(R) Corporation", "Intel(R) Iris(R) Xe Graphics", "Intel Xe-LP"},
      {"Advanced Micro Devices, Inc.", "gfx90c:xnack-", "AMD Vega"},
      {"AMD", "AMD Radeon Graphics (radeonsi, renoir, LLVM 15.0.6)", "AMD Vega"},
      {"AMD", "AMD Radeon Graphics (radeonsi, rembrandt, LLVM 15.0.6)", "AMD RDNA"},
      {"NVIDIA Corporation", "NVIDIA H200", "NVIDIA"},
      {"Vivante Corporation", "Vivante OpenCL Device GC7000", "unknown"}};
  for (const auto& [vendor, name, architecture] : names) {
    EXPECT_EQ(opencl::recognize_gpu(vendor, name).name, architecture) << name;
  }
}

TEST(Architectures, KnowTheLocalMemoryThatMesaDenies) {
  Pose mesa = pose_named("xe");
  mesa.name = "Mesa Intel(R) Graphics (ADL-N)";
  mesa.local_memory = CL_GLOBAL;
  mesa.compute_units = 2;
  for (const DeviceInfo& device : listed({mesa, pose_named("xe")})) {
    EXPECT_TRUE(device.traits.has_fast_local_memory);
    EXPECT_EQ(device.traits.compute_units, 2);
  }
}

TEST(Architectures, TakeTheDotProductThatTheDriverHas) {
  using enum opencl::DotProduct;
  const auto form = [](std::string_view key, const char* extensions) {
    Pose pose = pose_named(key);
    pose.extensions = extensions;
    return listed({pose})[0].traits.dot_product;
  };
  EXPECT_EQ(form("bifrost", ""), none);
  EXPECT_EQ(form("bifrost", "cl_arm_integer_dot_product_int8"), arm);
  EXPECT_EQ(form("valhall", "cl_arm_integer_dot_product_accumulate_int8"), arm_accumulating);
  EXPECT_EQ(form("adreno", "cl_khr_integer_dot_product"), khronos);
  EXPECT_EQ(form("xe", "cl_khr_integer_dot_product"), plain);
  EXPECT_EQ(form("vega", "cl_khr_integer_dot_product"), none);
}

TEST(Architectures, TakeTheSubgroupsThatTheDriverHas) {
  using enum opencl::Subgroups;
  EXPECT_EQ(listed({pose_named("bifrost")})[0].traits.subgroups, none);
  EXPECT_EQ(listed({pose_named("valhall")})[0].traits.subgroups, khronos);
  const opencl::Traits xe = listed({pose_named("xe")})[0].traits;
  EXPECT_EQ(xe.subgroups, intel);
  EXPECT_FALSE(xe.can_fix_subgroups);  // This driver names no sizes.
}

TEST(DeviceSearch, ListsWhatItCannotServeLastWithTheReason) {
  Pose clover = pose_named("vega");
  clover.language = "OpenCL C 1.1 ";
  Pose embedded = pose_named("bifrost");
  embedded.profile = "EMBEDDED_PROFILE";
  Pose with_integers = embedded;
  with_integers.extensions = "cles_khr_int64";
  std::vector<std::string> reasons;
  for (const DeviceInfo& device : listed({clover, embedded, with_integers})) {
    reasons.push_back(device.description.why_left_out);
    EXPECT_EQ(device.is_usable, reasons.back().empty());
  }
  EXPECT_THAT(reasons, testing::ElementsAre("", testing::HasSubstr("OpenCL C 1.1"),
                                            testing::HasSubstr("64-bit")));
}

TEST(DeviceSearch, LeavesAGpuThatTwoDriversListToItsMakers) {
  Pose own = pose_named("xe");
  own.extensions = "cl_khr_pci_bus_info";
  own.pci_address = {0, 0, 2, 0};
  Pose mesa = own;
  mesa.name = "Mesa Intel(R) Graphics (ADL-N)";
  Pose second = own;
  second.pci_address = {0, 3, 0, 0};
  const std::vector<DeviceInfo> devices = listed({mesa, own, second});
  EXPECT_EQ(devices[0].description.why_left_out + devices[1].description.why_left_out, "");
  EXPECT_EQ(devices[2].description.name, mesa.name);
  EXPECT_THAT(devices[2].description.why_left_out, testing::HasSubstr("same GPU"));
  EXPECT_TRUE(devices[2].is_usable);
}

}  // namespace
}  // namespace treadle::test
