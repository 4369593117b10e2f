// All the framework that the tests need: TEST defines one, and its first failed check ends it.
#pragma once

#include <cmath>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

namespace lsirm::test {

inline std::map<std::string, void (*)()> all_tests;
inline std::string context;  // the case in hand, for the message of a failure

inline void check(bool holds, const std::string& claim, const char* file, int line) {
  if (!holds) throw std::runtime_error(file + (':' + std::to_string(line)) + ": " + claim);
}

inline void check_near(double found, double expected, double tolerance, const char* name,
                       const char* file, int line) {
  if (std::abs(found - expected) <= tolerance) return;  // never for a NaN
  std::ostringstream message;
  message.precision(9);
  message << name << " is " << found << ", not " << expected << " within " << tolerance;
  check(false, message.str(), file, line);
}

}  // namespace lsirm::test

#define TEST(name)                                                            \
  static void name();                                                         \
  static const bool name##_is_listed = all_tests.emplace(#name, name).second; \
  static void name()
#define CHECK(claim) check(claim, #claim, __FILE__, __LINE__)
#define CHECK_NEAR(found, expected, tolerance) \
  check_near(found, expected, tolerance, #found, __FILE__, __LINE__)
