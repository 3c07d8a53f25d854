#include "cpu/map_loop.hpp"

#include <stdexcept>

namespace lanefold::detail::python {

void map_loop::operator()(on_cpu::tile& shape, std::span<const element> types,
                          const on_cpu::operand* inputs, const on_cpu::operand* mask,
                          std::byte* to) const {
  int sizes[max_inputs], widest = 1;
  bool lines_touch = mask == nullptr || mask->pitch == shape.length;
  for (std::size_t k = 0; k < types.size(); ++k) {
    sizes[k] = bytes_of(types[k]);
    widest = greater(widest, sizes[k]);
    lines_touch &= inputs[k].pitch == shape.length;
  }
  const int lines = lines_touch ? 1 : shape.lines;
  const int length = shape.length * (shape.lines / lines);
  // Between batches the next tile is prefetched, so that memory stays busy.
  const int batch = 16 * on_cpu::cache_line_bytes / widest;
  for (int l = 0; l < lines; ++l) {
    for (int i = 0; i < length; i += batch) {
      const auto place = [&](on_cpu::operand array, int size) {
        return static_cast<const std::byte*>(array.data) + (l * array.pitch + i) * size;
      };
      const void* from[max_inputs] = {};
      for (std::size_t k = 0; k < types.size(); ++k) from[k] = place(inputs[k], sizes[k]);
      const int count = lesser(batch, length - i);
      shape.ahead.advance(int64_t{count} * widest);
      shape.other_ahead.advance(int64_t{count} * widest);
      if (loop(to, from[0], from[1], from[2], from[3], mask != nullptr ? place(*mask, 1) : nullptr,
               count)) {
        throw std::runtime_error(message("the function of map_reduce raised an exception"));
      }
      to += int64_t{count} * result_bytes;
    }
  }
  shape.other_ahead.step = 0;
}

}  // namespace lanefold::detail::python
