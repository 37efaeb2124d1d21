// Printing rows of text in aligned columns.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace treadle::cli {

class Table {
 public:
  /// `alignments` has an 'l' (left) or an 'r' (right) for each column.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  void add(std::vector<std::string> cells);

  /// Writes the rows to standard output.
  void print() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace treadle::cli
