// Runs one build of the panel update on one panel from standard input. In: five int64 sizes,
// fixed_one, the rate, both tables, and each list's ids and starts. Out: both tables and the tally.
#include "cpu/panel_update.h"
#include "driver.h"

using namespace mindvec;

struct List {
  List(int64_t size, int groups, float* table, int64_t columns)
      : ids(read<int32_t>(size)), starts(read<int32_t>(groups + 1)) {
    for (const int32_t id : ids) rows.push_back(Row(table + id * columns));
  }
  RowList view() const { return {ids.data(), rows.data(), starts.data()}; }

  std::vector<int32_t> ids, starts;
  std::vector<Row> rows;
};

int main() {
  const auto sizes = read<int64_t>(6);
  const int64_t words = sizes[0], columns = sizes[1];
  const float rate = read<float>(1)[0];
  auto tables = read<float>(2 * words * columns);
  const List inputs(sizes[2], kPanelWindows, tables.data(), columns);
  const List targets(sizes[3], kPanelWindows, tables.data() + words * columns, columns);
  const List negatives(sizes[4], 1, tables.data() + words * columns, columns);
  const int32_t nothing[2] = {};
  const RowList upcoming{nullptr, nullptr, nothing};
  const Panels panels{inputs.view(),
                      targets.view(),
                      negatives.view(),
                      upcoming,
                      nothing,
                      0,
                      1,
                      int(sizes[2]),
                      int(sizes[4]),
                      5};
  const int64_t bytes = columns * sizeof(float);
  std::vector<float> scratch(panel_scratch_floats(panels, bytes));
  Tally tally{};
  panel_update_baseline(
      panels,
      {bytes, sizes[5], sizes[5] ? 1.f / sizes[5] / sizes[5] : 1, rate, 0, {}, scratch.data()},
      tally);
  std::fwrite(tables.data(), sizeof(float), tables.size(), stdout);
  std::fwrite(&tally, sizeof tally, 1, stdout);
}
