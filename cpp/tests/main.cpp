// Runs every test, or those whose names contain the argument.
#include <cstdio>

#include "support/lanes.hpp"
#include "tests/check.hpp"

int main(int count, char** arguments) {
  using namespace lsirm::test;
  std::printf("%d lanes: %s\n", lsirm::kLanes, Eigen::SimdInstructionSetsInUse());
  int passed = 0, failed = 0;
  for (const auto& [name, run] : all_tests) {
    if (count > 1 && name.find(arguments[1]) == std::string::npos) continue;
    context.clear();
    try {
      run();
      ++passed, std::printf("ok     %s\n", name.c_str());
    } catch (const std::exception& failure) {
      ++failed,
          std::printf("FAILED %s (%s)\n  %s\n", name.c_str(), context.c_str(), failure.what());
    }
    std::fflush(stdout);
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return passed > 0 && failed == 0 ? 0 : 1;
}
