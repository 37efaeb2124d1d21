#include "nnapi/memory.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace treadle::neuralnetworks {

const OperandType& type_of_end(const Graph& graph, Direction direction, std::int64_t position) {
  return direction == Direction::input ? graph.input_type(position) : graph.output_type(position);
}

void MemoryDescription::add_role(const std::shared_ptr<const Compilation>& compilation,
                                 Direction direction, std::int64_t position, float frequency) {
  check_open();
  compilation->check_finished();
  OperandType type = type_of_end(compilation->graph(), direction, position);
  MemoryRole role{compilation, direction, position};
  check(frequency > 0 && frequency <= 1, "the frequency must be above 0 and at most 1");
  check(std::find(roles_.begin(), roles_.end(), role) == roles_.end(), "it has that role already");
  check((roles_.empty() || type.has_elements_of(type_)) && type.learn(type_.shape),
        "the operand's type differs from what is described so far");
  type_ = std::move(type);
  roles_.push_back(std::move(role));
}

void MemoryDescription::set_dimensions(std::span<const std::uint32_t> dimensions) {
  check_open();
  check(type_.learn(tensor_shape(dimensions)), "the dimensions differ from those described so far");
}

void MemoryDescription::finish() {
  check_open();
  check(!roles_.empty(), "the description has no role");
  is_finished_ = true;
}

SharedMemory::SharedMemory(size_t size, int protection, int descriptor, size_t offset)
    : size_(size), protection_(protection) {
  struct stat file {};
  check(size > 0 && fstat(descriptor, &file) == 0, "it needs a size and an open file");
  // To touch a page beyond the end of a file would kill the process.
  const auto file_size = static_cast<size_t>(file.st_size);
  check(!S_ISREG(file.st_mode) || (offset <= file_size && size <= file_size - offset),
        "the file is too short");
  void* start = mmap(nullptr, size, protection, MAP_SHARED, descriptor, static_cast<off_t>(offset));
  check(start != MAP_FAILED, "the file cannot be mapped", ANEURALNETWORKS_UNMAPPABLE);
  bytes_.reset(static_cast<std::byte*>(start), [size](std::byte* bytes) { munmap(bytes, size); });
}

SharedMemory::SharedMemory(const MemoryDescription& description)
    : protection_(PROT_READ | PROT_WRITE), type_(description.type_), roles_(description.roles_) {
  const OperandType& type = description.type_;
  check_state(description.is_finished_, "the description is not finished");
  check(type.has_known_size(), "the memory's size is not known", ANEURALNETWORKS_OP_FAILED);
  size_ = type.byte_size();
  const auto tensor = std::make_shared<Tensor>(type.dtype(), type.shape.value_or(Shape()));
  bytes_ = {tensor, static_cast<std::byte*>(tensor->data())};
}

std::span<std::byte> SharedMemory::whole(Direction direction) const {
  check((protection_ & (direction == Direction::input ? PROT_READ : PROT_WRITE)) != 0,
        "the memory's protection forbids that");
  return {bytes_.get(), size_};
}

std::span<std::byte> SharedMemory::region(Direction direction, size_t offset, size_t length) const {
  check(!type_, "memory from a description serves only in its roles");
  check(length > 0 && offset <= size_ && length <= size_ - offset,
        "the region is not within the memory");
  return whole(direction).subspan(offset, length);
}

std::span<std::byte> SharedMemory::region(const MemoryRole& role, size_t offset,
                                          size_t length) const {
  if (std::find(roles_.begin(), roles_.end(), role) == roles_.end()) {
    return region(role.direction, offset, length);
  }
  check(offset == 0 && length == 0, "memory from a description takes neither offset nor length");
  return whole(role.direction);
}

void SharedMemory::copy_from(const SharedMemory& source) {
  if (&source == this) return;
  has_contents_ = false;
  check(source.has_contents(), "the source has no contents");
  check(source.size_ == size_ &&
            (!type_ || !source.type_ ||
             (type_->has_elements_of(*source.type_) && type_->shape == source.type_->shape)),
        "the two differ in their size or type");
  std::memmove(whole(Direction::output).data(), source.whole(Direction::input).data(), size_);
  has_contents_ = true;
}

}  // namespace treadle::neuralnetworks
