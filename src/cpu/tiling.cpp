#include "cpu/tiling.hpp"

#include <algorithm>

namespace lanefold::detail::on_cpu {

int long_line_values(const job& work) {
  return (work.needs.compiled ? kernel_long_line_bytes : long_line_bytes) /
         work.input[0].element_size;
}

tiling row_tiling(const job& work, const axes& sequence, int64_t length) {
  const int values = work.needs.tile_values;
  if (length <= values) {
    const int most = greater(prefetch_bytes / work.needs.state_size, 1);
    return {false, length, lesser(static_cast<int>(values / length), most)};
  }
  const bool long_lines =
      work.needs.long_lines && work.inputs == work.needs.kernel_arrays && sequence.rank == 1 &&
      work.listed.places.data == nullptr &&
      std::count(sequence.inner().stride, sequence.inner().stride + work.inputs, 1) == work.inputs;
  return {false, long_lines ? long_line_values(work) : values, 1};
}

tiling column_tiling(const job& work, int64_t run, int64_t length, int panel_bytes, int& panel) {
  const int values = work.needs.tile_values;
  // Few enough lines for the cache's ways, and enough to pay for joining their states.
  const int least_band = work.needs.state_size <= 16 ? 8 : 16;
  const auto most = static_cast<int>(
      floor_power_of_two(greater(panel_bytes * least_band / 8 / work.needs.state_size, 256)));
  const int64_t even = divide_up(run, divide_up<int64_t>(run, most));
  panel = static_cast<int>(lesser(run, divide_up<int64_t>(even, 64) * 64));
  const int64_t band =
      lesser(greater<int64_t>(floor_power_of_two(values / panel), least_band), length);
  const auto width = static_cast<int>(values / band);
  return {true, band, width >= panel ? panel : width / 32 * 32};
}

tiling short_row_tiling(const job& work, int64_t length) {
  const int width = lesser(work.needs.tile_values / static_cast<int>(length), 2048);
  return {true, length, width >= 32 ? width / 32 * 32 : width};
}

}  // namespace lanefold::detail::on_cpu
