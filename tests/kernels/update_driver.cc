// Runs one build of the update on arrays from standard input, for builds that ctypes cannot load.
// In: five int64 sizes, the rate, both tables and the windows. Out: both tables and the tally.
#include "cpu/update.h"
#include "driver.h"

int main() {
  const auto sizes = read<int64_t>(5);
  const int64_t words = sizes[0], columns = sizes[1], count = sizes[2], slots = sizes[3];
  const float rate = read<float>(1)[0];
  auto tables = read<float>(2 * words * columns);
  auto contexts = read<int32_t>(count * slots), centers = read<int32_t>(count);
  auto negatives = read<int32_t>(count * sizes[4]);
  mindvec::Tally tally{};
  mindvec::update_baseline(
      {tables.data(), tables.data() + words * columns, columns},
      {contexts.data(), centers.data(), negatives.data(), count, slots, sizes[4]}, rate, tally);
  std::fwrite(tables.data(), sizeof(float), tables.size(), stdout);
  std::fwrite(&tally, sizeof tally, 1, stdout);
}
