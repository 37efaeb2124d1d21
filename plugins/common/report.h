// What a plug-in has taken of a model, as one line for people to read.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "treadle/options.h"

namespace treadle::plugins {

struct Report {
  std::size_t taken = 0;
  std::size_t total = 0;
  /// The operators that are left to the host, each with the reason for one of its nodes.
  std::map<std::string, std::string> left;
};

/// The library's message on a node of that operator, without the words that a Report need not
/// repeat.
std::string reason_in(std::string_view message, const std::string& op);

/// Such as "170 of 171 nodes on Mali-G610 and cpu; left to LiteRT: Foo (not supported)". It
/// loads the OpenCL drivers, if the options let them be used.
std::string describe(const Report& report, const Options& options, std::string_view host);

}  // namespace treadle::plugins
