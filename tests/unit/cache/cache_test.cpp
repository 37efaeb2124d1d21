// The caches: whatever state their files are in, they give what was stored or nothing.
#include "cache/cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <thread>

#include "platform/files/file.h"
#include "support/temporary_folder.h"

namespace treadle::test {
namespace {

namespace fs = std::filesystem;

enum class Kind { folder, file, descriptor };

class Caches : public testing::TestWithParam<Kind> {
 protected:
  CachePointer open(size_t max_bytes = Cache::kMaxBytes) const {
    if (GetParam() == Kind::folder) return folder_cache(place_, max_bytes);
    if (GetParam() == Kind::file) return file_cache(place_, true, max_bytes);
    const File file(::open(place_.c_str(), O_RDWR | O_CREAT, 0600));
    return descriptor_cache(file.descriptor(), true);
  }

  void store(int key, const std::string& contents, size_t max_bytes = Cache::kMaxBytes) const {
    const CachePointer cache = open(max_bytes);
    cache->store(key_of(key), contents);
    cache->flush();
  }

  std::optional<std::string> find(int key) const { return open()->find(key_of(key)); }

  static Hash key_of(int key) { return hash_of(std::to_string(key)); }

  std::vector<fs::path> files() const {
    std::vector<fs::path> paths;
    for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
    }
    return paths;
  }

  TemporaryFolder folder_;
  fs::path place_ = folder_.path() / "cache";
};

TEST_P(Caches, KeepWhatIsStoredPrivately) {
  EXPECT_EQ(find(1), std::nullopt);
  store(1, std::string("a\0b", 3));
  store(2, "");
  EXPECT_EQ(find(1), std::string("a\0b", 3));
  EXPECT_EQ(find(2), "");
  EXPECT_EQ(find(3), std::nullopt);
  EXPECT_EQ(fs::status(place_).permissions() & (fs::perms::group_all | fs::perms::others_all),
            fs::perms::none);
}

TEST_P(Caches, ForgetWhatIsCutOrChangedAnywhereAndAreRebuilt) {
  store(1, "contents");
  const fs::path path = files().at(0);
  const std::string whole = File::open(path).read(1000);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {whole.substr(0, at), changed}) {
      std::ofstream(path, std::ios::binary) << damaged;
      EXPECT_EQ(find(1), std::nullopt) << at;
    }
  }
  store(1, "contents");
  EXPECT_EQ(find(1), "contents");
}

pid_t start_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  work();
  _exit(0);
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

// Past the limit on a file's size, a write kills the process, or fails as on a full disk.
TEST_P(Caches, KeepWhatTheyHadIfAWriterIsKilledOrTheDiskIsFull) {
  const std::string old(1000, 'a');
  store(1, old);
  for (const bool is_killed : {true, false}) {
    for (const rlim_t size : {0, 20, 500, 1060, 3000}) {
      const int status = status_of(start_child([&] {
        const rlimit no_core{0, 0};
        const rlimit limit{size, size};
        std::ignore = std::signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
        setrlimit(RLIMIT_CORE, &no_core);
        setrlimit(RLIMIT_FSIZE, &limit);
        store(1, std::string(5000, 'b'));
      }));
      EXPECT_EQ(WIFSIGNALED(status), is_killed);
      EXPECT_EQ(find(1), old) << size;
    }
  }
  store(1, "new");
  EXPECT_EQ(find(1), "new");
}

TEST_P(Caches, LoseNothingToEightProcesses) {
  constexpr int kEntries = 80;
  const auto contents_of = [](int key) { return std::string(2000 + key, static_cast<char>(key)); };
  store(kEntries, contents_of(kEntries));
  std::vector<pid_t> children(8);
  for (int first = 0; pid_t & child : children) {
    child = start_child([&] {
      for (int key = first; key < kEntries; key += 8) {
        store(key, contents_of(key));
        store(kEntries, contents_of(kEntries));
        if (find(kEntries) != contents_of(kEntries)) _exit(1);
      }
    });
    ++first;
  }
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  for (int key = 0; key < kEntries; ++key) EXPECT_EQ(find(key), contents_of(key));
}

TEST_P(Caches, LoseNothingToManyWriters) {
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < 8; ++writer) {
    writers.emplace_back([&, writer] {
      for (int entry = 0; entry < 5; ++entry)
        store(writer * 5 + entry, std::string(5000, 'a' + writer));
    });
  }
  writers.clear();
  for (int key = 0; key < 40; ++key) EXPECT_EQ(find(key), std::string(5000, 'a' + key / 5));
}

INSTANTIATE_TEST_SUITE_P(All, Caches, testing::Values(Kind::folder, Kind::file, Kind::descriptor));

class NamedCaches : public Caches {};

TEST_P(NamedCaches, DropTheOldestBeyondTheirSize) {
  for (int key = 0; key < 5; ++key) {
    for (const fs::path& path : files()) {  // The clock that stamps files is coarse.
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    }
    store(key, std::string(10'000, 'x'), 35'000);
  }
  for (int key = 0; key < 5; ++key) EXPECT_EQ(find(key).has_value(), key >= 2) << key;
}

TEST_P(NamedCaches, WorkWithoutAPlaceToWrite) {
  std::ofstream(folder_.path() / "file") << "not a folder";
  place_ = folder_.path() / "file" / "cache";
  store(1, "contents");
  EXPECT_EQ(find(1), std::nullopt);
  EXPECT_EQ(File::open(folder_.path() / "file").read(100), "not a folder");
}

INSTANTIATE_TEST_SUITE_P(All, NamedCaches, testing::Values(Kind::folder, Kind::file));

TEST(FolderCache, LeavesOtherFilesAloneAndDistrustsWhatOthersCanWrite) {
  const TemporaryFolder folder;
  const CachePointer cache = folder_cache(folder.path(), 5000);
  cache->store({}, "code");
  const fs::path entry = fs::directory_iterator(folder.path())->path();
  std::ofstream(folder.path() / "notes.txt") << std::string(10'000, 'x');
  cache->flush();
  EXPECT_TRUE(fs::exists(folder.path() / "notes.txt"));
  EXPECT_EQ(cache->find({}), "code");
  for (const fs::perms writers : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(entry, fs::perms::owner_read | fs::perms::owner_write | writers);
    EXPECT_EQ(cache->find({}), std::nullopt);
  }
}

TEST(FileCache, IsNotWrittenWithoutLeave) {
  const TemporaryFolder folder;
  const CachePointer cache = file_cache(folder.path() / "cache", false);
  cache->store({}, "code");
  cache->flush();
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace treadle::test
