// As much of the zip format as NumPy uses: stored and deflated files, and zip64.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::cli {

/// One file of an archive, whose bytes it refers to.
struct ZipEntry {
  std::string_view name;
  std::string_view packed;
  std::uint64_t size;  ///< Once extracted.
  std::uint64_t method;
  std::uint64_t checksum;
};

bool is_zip(std::string_view bytes);

std::vector<ZipEntry> list_zip(std::string_view archive);

/// The file's contents. Throws unless they match the checksum.
std::string extract(const ZipEntry& entry);

/// Builds an archive of stored files. It always writes zip64, so large ones are no special case.
class ZipWriter {
 public:
  void add(const std::string& name, std::string_view contents);
  std::string finish() &&;

 private:
  std::string files_;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace treadle::cli
