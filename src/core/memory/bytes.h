// The contents of a model's file, in memory.
//
// A file is read whole and then closed, so nothing that happens to it later can change a result. A
// mapping would show such changes, and kill the process if the file were cut short. To keep the
// peak of memory low, each stretch is given back as soon as no Bytes covers it any more.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace treadle {

class Bytes {
 public:
  Bytes() = default;

  /// Also takes a pipe. Throws if the file is written to while it is being read.
  static Bytes of_file(const std::filesystem::path& path);
  static Bytes copy_of(std::string_view bytes);

  std::string_view view() const { return view_; }

  /// `part` must lie inside view(). The result keeps only that part in memory.
  Bytes part(std::string_view part) const;

 private:
  class Storage;
  class Reference;

  Bytes(std::shared_ptr<Storage> storage, std::string_view view);

  std::string_view view_;
  std::shared_ptr<const Reference> reference_;
};

}  // namespace treadle
