// A device's self-test: each variant of its kernels against `reference`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/self_test/cases.h"
#include "backend/registry.h"
#include "core/guard.h"
#include "core/memory/device_memory.h"
#include "ir/numbers.h"
#include "stopwatch.h"
#include "treadle/devices.h"
#include "util/text.h"

namespace treadle {
namespace {

using backend::TestSubject;

struct TestRun {
  std::vector<Tensor> outputs;
  std::vector<std::string> methods;
  double milliseconds = 0;
};

/// In the memory that an Execution would give, since a device may use that in place.
Tensor tensor_for(const backend::Backend& backend, const ir::TensorType& type) {
  Tensor tensor(type.dtype, type.shape);
  if (const backend::MemorySpace* memory = backend.memory()) {
    memory->allocate_pinned(type.byte_size()).lend(tensor, type.dtype, type.shape);
  }
  return tensor;
}

/// The time is that of the kernels in the last run.
TestRun run_test(backend::Backend& backend, const SelfTest& test, int runs) {
  const auto workspace = backend.make_workspace();
  TestRun run;
  for (const ir::ValueId output : test.graph.outputs) {
    run.outputs.push_back(tensor_for(backend, test.graph.type(output)));
  }
  std::vector<Tensor> inputs;
  for (const Tensor& input : test.inputs) {
    copy_elements(input, inputs.emplace_back(tensor_for(backend, ir::type_of(input))));
  }
  std::unique_ptr<backend::Program> program;
  std::vector<backend::Interval> times;
  for (int complete = 0; complete < runs;) {
    if (!program) program = backend.compile(test.graph);
    times.resize(program->kernels().size());
    if (program->run(*workspace, inputs, run.outputs, times) == backend::RunResult::complete) {
      ++complete;
    } else {
      program.reset();
    }
  }
  for (const auto& [start, end] : times) run.milliseconds += end - start;
  for (const backend::KernelInfo& kernel : program->kernels()) {
    if (std::ranges::count(run.methods, kernel.method) == 0) {
      run.methods.push_back(kernel.method);
    }
  }
  return run;
}

std::string first_difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  const std::vector<double> got = ir::numbers_of<double>(actual);
  const std::vector<double> wanted = ir::numbers_of<double>(expected);
  const double largest = std::max(std::ranges::max(wanted), -std::ranges::min(wanted));
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (std::abs(got[index] - wanted[index]) <= tolerance * largest) continue;
    return fmt::format("element {} is {:.7g}, not {:.7g}", index, got[index], wanted[index]);
  }
  return "";
}

KernelCheck check_subject(const TestSubject& subject, const SelfTest& test,
                          std::span<const Tensor> expected) {
  KernelCheck check{.operation = test.name, .method = subject.variant};
  try {
    const TestRun run = run_test(*subject.create(), test, 2);
    check.method = join(run.methods, "; ");
    check.milliseconds = run.milliseconds;
    for (size_t index = 0; index < expected.size() && check.failure.empty(); ++index) {
      check.failure = first_difference(run.outputs[index], expected[index], test.tolerance);
    }
  } catch (const Error& error) {
    check.failure = error.what();
  }
  return check;
}

/// Takes the first variant of each test, then the second, and so on.
int run_self_tests(const std::string& id, double seconds,
                   const std::function<void(const KernelCheck&)>& on_check) {
  const Stopwatch stopwatch;
  const std::vector<SelfTest> tests = self_tests();
  const backend::SubjectSource subjects_for = backend::test_subjects(id);
  const auto reference = backend::create_oracle();
  std::vector<std::vector<TestSubject>> subjects;
  std::vector<std::vector<Tensor>> expected;
  size_t left = 0;
  for (const SelfTest& test : tests) {
    left += subjects.emplace_back(subjects_for(test.graph, test.settings)).size();
    expected.push_back(run_test(*reference, test, 1).outputs);
  }
  for (size_t rank = 0; left > 0; ++rank) {
    for (size_t index = 0; index < tests.size(); ++index) {
      if (rank >= subjects[index].size()) continue;
      if (stopwatch.milliseconds() > 1000 * seconds) return static_cast<int>(left);
      on_check(check_subject(subjects[index][rank], tests[index], expected[index]));
      --left;
    }
  }
  return 0;
}

}  // namespace

int check_device(const std::string& id, double seconds,
                 const std::function<void(const KernelCheck&)>& on_check) {
  return guarded([&] { return run_self_tests(id, seconds, on_check); });
}

}  // namespace treadle
