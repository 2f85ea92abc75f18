#pragma once

#include <array>
#include <cstdlib>
#include <string>

namespace mindvec {

constexpr int kLargestPower = 80;  // beyond it every float32 is zero or infinite

// Parsed, because std::pow would make the text library need glibc 2.29.
inline const std::array<double, 2 * kLargestPower + 1> kPowersOfTen = [] {
  std::array<double, 2 * kLargestPower + 1> powers;
  for (int n = -kLargestPower; n <= kLargestPower; ++n)
    powers[kLargestPower + n] = std::strtod(("1e" + std::to_string(n)).c_str(), nullptr);
  return powers;
}();

inline double power_of_ten(int power) { return kPowersOfTen[kLargestPower + power]; }

}  // namespace mindvec
