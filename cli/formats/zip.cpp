// The records and their fields are those of PKWARE's APPNOTE.TXT.
#include "formats/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "support/bytes.h"
#include "support/failure.h"

namespace treadle::cli {
namespace {

constexpr std::string_view kFileHeader = "PK\3\4";
constexpr std::string_view kDirectoryHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kZip64LocatorSize = 20;
constexpr std::size_t kLongestName = 0xffff;
constexpr std::uint64_t kZip64Extra = 1;
constexpr std::uint64_t kZip64Version = 45;
constexpr std::uint64_t kSeeZip64 = 0xffffffff;  // In a field whose value is in a zip64 record.
constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;
constexpr std::uint64_t kUtf8Names = 1 << 11;

// Not today's, so that equal outputs are equal files.
constexpr std::uint64_t kEarliestDate = 0x21;

struct Field {
  std::uint64_t value;
  std::size_t width;
};

std::string pack(std::initializer_list<Field> fields) {
  std::string bytes;
  for (const Field& field : fields) bytes += little_endian(field.value, field.width);
  return bytes;
}

std::uint64_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// A reader that stands just after the signature of the record at `offset`.
ByteReader open_record(std::string_view bytes, std::uint64_t offset, std::string_view signature) {
  ByteReader reader(bytes);
  if (reader.skip(offset).take(signature.size()) != signature) fail("the archive is damaged");
  return reader;
}

std::string_view find_directory(std::string_view archive) {
  const std::size_t end = archive.rfind(kEnd);
  if (end == std::string_view::npos || archive.size() - end < kEndSize)
    fail("the archive is cut short");

  const std::size_t locator = end - std::min(end, kZip64LocatorSize);
  const bool zip64 = archive.substr(locator).starts_with(kZip64Locator);
  ByteReader record = open_record(archive, end, kEnd).skip(8);
  if (zip64) {
    const std::uint64_t offset = open_record(archive, locator, kZip64Locator).skip(4).integer(8);
    record = open_record(archive, offset, kZip64End).skip(36);
  }
  const std::uint64_t size = record.integer(zip64 ? 8 : 4);
  const std::uint64_t offset = record.integer(zip64 ? 8 : 4);
  return ByteReader(archive).skip(offset).take(size);
}

ByteReader find_zip64_extra(ByteReader extras) {
  while (!extras.rest().empty()) {
    const std::uint64_t kind = extras.integer(2);
    const std::string_view contents = extras.take(extras.integer(2));
    if (kind == kZip64Extra) return ByteReader(contents);
  }
  return extras;
}

std::string_view find_contents(std::string_view archive, std::uint64_t offset, std::uint64_t size) {
  ByteReader header = open_record(archive, offset, kFileHeader).skip(22);
  const std::uint64_t name_size = header.integer(2);
  const std::uint64_t extras_size = header.integer(2);
  return header.skip(name_size + extras_size).take(size);
}

ZipEntry next_entry(ByteReader& directory, std::string_view archive) {
  directory = open_record(directory.rest(), 0, kDirectoryHeader);
  const std::uint64_t method = directory.skip(6).integer(2);
  const std::uint64_t checksum = directory.skip(4).integer(4);
  std::uint64_t packed_size = directory.integer(4);
  std::uint64_t size = directory.integer(4);
  const std::uint64_t name_size = directory.integer(2);
  const std::uint64_t extras_size = directory.integer(2);
  const std::uint64_t comment_size = directory.integer(2);
  std::uint64_t offset = directory.skip(8).integer(4);
  const std::string_view name = directory.take(name_size);
  ByteReader wide = find_zip64_extra(ByteReader(directory.take(extras_size)));
  directory.skip(comment_size);

  for (std::uint64_t* field : {&size, &packed_size, &offset}) {
    if (*field == kSeeZip64) *field = wide.integer(8);
  }
  return {name, find_contents(archive, offset, packed_size), size, method, checksum};
}

// Grows with what really comes out, since the declared size may be wrong. Stops at any damage.
std::string inflate_entry(const ZipEntry& entry) {
  z_stream stream = {.next_in = reinterpret_cast<const Bytef*>(entry.packed.data())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  const Bytef* end = stream.next_in + entry.packed.size();
  std::string contents;
  std::array<char, 1 << 16> block;
  while (status == Z_OK && contents.size() < entry.size) {
    stream.avail_in = std::min<std::size_t>(end - stream.next_in, std::numeric_limits<uInt>::max());
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    contents.append(block.data(), block.size() - stream.avail_out);
  }
  return contents;
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with(kFileHeader) || bytes.starts_with(kEnd);
}

std::vector<ZipEntry> list_zip(std::string_view archive) {
  std::vector<ZipEntry> entries;
  for (ByteReader directory(find_directory(archive)); !directory.rest().empty();) {
    entries.push_back(next_entry(directory, archive));
  }
  return entries;
}

std::string extract(const ZipEntry& entry) {
  if (entry.method != kStored && entry.method != kDeflated) {
    fail("{} in the archive is compressed by another method than deflate", entry.name);
  }
  std::string contents = entry.method == kStored ? std::string(entry.packed) : inflate_entry(entry);
  if (checksum_of(contents) != entry.checksum) fail("{} in the archive is damaged", entry.name);
  return contents;
}

void ZipWriter::add(const std::string& name, std::string_view contents) {
  if (name.size() > kLongestName) fail("a name of {} bytes does not fit an archive", name.size());
  const std::uint64_t size = contents.size();
  const std::string common =
      pack({{kZip64Version, 2}, {kUtf8Names, 2}, {kStored, 2}, {0, 2}, {kEarliestDate, 2}}) +
      pack({{checksum_of(contents), 4}, {kSeeZip64, 4}, {kSeeZip64, 4}, {name.size(), 2}});

  const std::string sizes_and_offset =
      pack({{kZip64Extra, 2}, {24, 2}, {size, 8}, {size, 8}, {files_.size(), 8}});
  directory_.append(kDirectoryHeader).append(pack({{kZip64Version, 2}})).append(common);
  // The ten zero bytes are the comment's size, the disk and the attributes.
  directory_ += pack({{sizes_and_offset.size(), 2}, {0, 10}, {kSeeZip64, 4}});
  directory_ += name + sizes_and_offset;

  const std::string sizes = pack({{kZip64Extra, 2}, {16, 2}, {size, 8}, {size, 8}});
  files_.append(kFileHeader).append(common).append(pack({{sizes.size(), 2}}));
  files_.append(name).append(sizes).append(contents);
  ++count_;
}

std::string ZipWriter::finish() && {
  const std::uint64_t start = files_.size();
  const std::uint64_t size = directory_.size();
  std::string archive = std::move(files_) + directory_;
  archive.append(kZip64End).append(pack({{44, 8}, {kZip64Version, 2}, {kZip64Version, 2}, {0, 8}}));
  archive += pack({{count_, 8}, {count_, 8}, {size, 8}, {start, 8}});
  archive.append(kZip64Locator).append(pack({{0, 4}, {start + size, 8}, {1, 4}}));
  archive.append(kEnd).append(pack({{0, 4}, {kSeeZip64, 2}, {kSeeZip64, 2}}));
  archive += pack({{kSeeZip64, 4}, {kSeeZip64, 4}, {0, 2}});
  return archive;
}

}  // namespace treadle::cli
