// Counting usable cores, with files of /proc and /sys as the kernel's documentation describes them.
#include "platform/cores.h"

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "platform/machine_memory.h"
#include "support/cores.h"
#include "support/temporary_folder.h"

namespace treadle {
namespace {

class SystemFiles : public testing::Test {
 protected:
  const std::filesystem::path& root() const { return root_; }
  void write(const std::filesystem::path& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

 private:
  test::TemporaryFolder folder_;
  std::filesystem::path root_ = folder_.path();
};

class Cgroups : public SystemFiles {
 protected:
  std::optional<int> limit() const { return cgroup_core_limit(root()); }
  size_t memory() const { return usable_memory(root()); }
};

class Speeds : public SystemFiles {
 protected:
  /// Returns the numbers of the cores.
  std::vector<int> rate(const std::vector<int>& capacities) const {
    std::vector<int> cores;
    for (const int capacity : capacities) {
      cores.push_back(static_cast<int>(cores.size()));
      write("sys/devices/system/cpu/cpu" + std::to_string(cores.back()) + "/cpu_capacity",
            std::to_string(capacity) + "\n");
    }
    return cores;
  }
};

TEST_F(Cgroups, SetNoLimitWhereThereAreNone) { EXPECT_EQ(limit(), std::nullopt); }

TEST_F(Cgroups, OfVersion2LimitByTheTightestAncestor) {
  write("proc/self/cgroup", "0::/outer/inner\n");
  write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(limit(), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(limit(), 3);
}

TEST_F(Cgroups, OfEitherVersionLimitTheMemory) {
  write("proc/self/cgroup", "4:memory:/job\n0::/outer/inner\n");
  write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  EXPECT_GT(memory(), 5000U);
  write("sys/fs/cgroup/outer/memory.max", "5000\n");
  EXPECT_EQ(memory(), 5000U);
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(memory(), 3000U);
}

TEST_F(Cgroups, OfVersion1LimitByTheCpuController) {
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  for (const std::string group : {"other", "job"}) {
    write("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "100000\n");
  }
  write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(limit(), std::nullopt);
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(limit(), 2);
}

TEST_F(Speeds, AreEqualWhereLinuxGivesNone) {
  const CoreSpeeds speeds({0, 1, 2}, 3, root());
  EXPECT_EQ(speeds.quickest_thread_count(), 3);
  for (const int threads : {1, 2, 3, 8}) EXPECT_EQ(speeds.pieces_for(threads), threads);
}

TEST_F(Speeds, LeaveOutLittleCoresThatWouldHoldUpBigOnes) {
  const CoreSpeeds speeds(rate({400, 400, 400, 400, 1024, 1024, 1000, 1000}), 8, root());
  EXPECT_EQ(speeds.quickest_thread_count(), 4);
  EXPECT_EQ(speeds.pieces_for(4), 4);
}

TEST_F(Speeds, KeepLittleCoresThatOutweighBigOnesAndGiveThemLess) {
  const CoreSpeeds speeds(rate({380, 380, 380, 380, 1024, 1024}), 6, root());
  EXPECT_EQ(speeds.quickest_thread_count(), 6);
  EXPECT_EQ(speeds.pieces_for(6), 4 * 1 + 2 * 3);
}

TEST_F(Speeds, CountOnlyTheCoresThatMayBeUsed) {
  const std::vector<int> all = rate({380, 380, 380, 380, 1024, 1024});
  EXPECT_EQ(CoreSpeeds({0, 1, 2}, 3, root()).quickest_thread_count(), 3);
  EXPECT_EQ(CoreSpeeds(all, 3, root()).quickest_thread_count(), 2);
}

TEST(UsableCores, FollowTheAffinityMask) {
  const std::jthread pinned([] {
    test::stay_on_one_core();
    EXPECT_EQ(usable_cores(), 1);
  });
}

}  // namespace
}  // namespace treadle
