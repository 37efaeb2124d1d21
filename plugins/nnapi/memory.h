// Memory that executions share: part of a file, or a tensor that the runtime allocates.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nnapi/compilation.h"

namespace treadle::neuralnetworks {

enum class Direction : std::uint8_t { input, output };

const OperandType& type_of_end(const Graph& graph, Direction direction, std::int64_t position);

/// An input or an output of a compilation.
struct MemoryRole {
  std::weak_ptr<const Compilation> compilation;
  Direction direction;
  std::int64_t position;

  bool operator==(const MemoryRole& other) const {
    return compilation.lock() == other.compilation.lock() && direction == other.direction &&
           position == other.position;
  }
};

class MemoryDescription {
 public:
  void add_role(const std::shared_ptr<const Compilation>& compilation, Direction direction,
                std::int64_t position, float frequency);
  void set_dimensions(std::span<const std::uint32_t> dimensions);
  void finish();

 private:
  friend class SharedMemory;

  void check_open() const { check_state(!is_finished_, "the description is finished"); }

  std::vector<MemoryRole> roles_;
  OperandType type_;  ///< Only its shape counts until there is a role.
  bool is_finished_ = false;
};

class SharedMemory {
 public:
  SharedMemory(size_t size, int protection, int descriptor, size_t offset);
  explicit SharedMemory(const MemoryDescription& description);

  /// The type of the tensor, if it was made from a description.
  const std::optional<OperandType>& type() const { return type_; }

  /// Part of a file. Throws if it is out of range, or not to be used in that direction.
  std::span<std::byte> region(Direction direction, size_t offset, size_t length) const;

  /// The same, or all of a tensor that may play that role.
  std::span<std::byte> region(const MemoryRole& role, size_t offset, size_t length) const;

  /// A tensor has contents once a copy or a computation into it has succeeded.
  bool has_contents() const { return !type_ || has_contents_; }
  void set_has_contents(bool has_contents) { has_contents_ = has_contents; }

  void copy_from(const SharedMemory& source);

 private:
  std::span<std::byte> whole(Direction direction) const;

  std::shared_ptr<std::byte> bytes_;
  size_t size_ = 0;
  int protection_;
  std::optional<OperandType> type_;
  std::vector<MemoryRole> roles_;
  std::atomic<bool> has_contents_ = false;
};

}  // namespace treadle::neuralnetworks
