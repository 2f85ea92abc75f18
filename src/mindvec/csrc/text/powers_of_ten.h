#pragma once

#include <array>
#include <cmath>

namespace mindvec {

constexpr int kLargestPower = 80;  // beyond it every float32 is zero or infinite

inline const std::array<double, 2 * kLargestPower + 1> kPowersOfTen = [] {
  std::array<double, 2 * kLargestPower + 1> powers;
  for (int n = -kLargestPower; n <= kLargestPower; ++n)
    powers[kLargestPower + n] = std::pow(10.0, n);
  return powers;
}();

inline double power_of_ten(int power) { return kPowersOfTen[kLargestPower + power]; }

}  // namespace mindvec
