// Opens a cache file that has a sound entry and then anything. It must keep that one, and take
// more.
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "cache/cache.h"
#include "cache/cache_record.h"
#include "platform/files/file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace treadle;  // NOLINT(google-build-using-namespace)
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const Hash old_key = hash_of("old");
  const Hash new_key = hash_of("new");
  const File file(memfd_create("cache", 0));
  file.write_from(0, encode_record(old_key, "kept") + bytes);

  const CachePointer writer = descriptor_cache(file.descriptor(), true);
  writer->store(new_key, bytes);
  writer->flush();
  const CachePointer reader = descriptor_cache(file.descriptor(), false);
  if (reader->find(old_key) != "kept" || reader->find(new_key) != bytes) std::abort();
  return 0;
}
