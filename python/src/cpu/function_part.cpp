// A Python function as a part. Each call of its compiled loops is a level of the tree, or a run of
// one. A state is a value, and with a mask also a byte that says whether there is one.
#include <cstring>
#include <utility>

#include <lanefold/cpu/sheet_loops.hpp>

#include "cpu/part.hpp"
#include "cpu/tile_rooms.hpp"

namespace lanefold::detail::python {
namespace {

using namespace on_cpu;

part::traits traits_for(bool masked, element type) {
  const int size = bytes_of(type);
  const int state_size = size + (masked ? alignment_of(type) : 0);
  demands needs{};
  needs.tile_values = stage_bytes / 2 / greater(size, 2);
  needs.state_size = state_size;
  needs.alignment = cache_line_bytes;
  needs.pass_bytes = size;
  needs.across = true;
  return {type, type, std::nullopt, needs, alignment_of(type), 0, {}};
}

class folding_part final : public part {
 public:
  folding_part(function_loops loops, bool masked, element type)
      : part(traits_for(masked, type)), _loops(loops), _masked(masked), _size(bytes_of(type)) {}

  void reduce(tile& shape, const operand* arrays, states out) const override {
    tile_rooms rooms;
    std::byte* const values = rooms.next();
    if (!_masked && !shape.across) {
      for (int l = 0; l < shape.lines; ++l) {
        _halve_line(shape, _line(*arrays, l), values, _at(out.from(l)));
      }
      return;
    }
    std::byte* const keep = rooms.next();
    const auto copy = [&](int64_t i) { return cells{values + i * _size, keep + i}; };
    const int length = shape.length;
    const auto load = [&](int l) {
      const cells to = copy(int64_t{l} * length);
      shape.ahead.advance(length * _size);
      std::memcpy(to.values, _line(arrays[_masked ? 1 : 0], l), length * _size);
      if (_masked) {
        std::memcpy(to.keep, static_cast<const char*>(arrays->data) + l * arrays->pitch, length);
      }
      return to;
    };
    if (shape.across) {
      for (int l = 0; l < shape.lines; ++l) load(l);
      for (int half = 1; half < shape.lines; half *= 2) {
        for (int l = 0; l + half < shape.lines; l += 2 * half) {
          _join(copy(l * length), copy((l + half) * length), length, 1);
        }
      }
      return _move(_at(out), copy(0), length);
    }
    for (int l = 0; l < shape.lines; ++l) {
      const cells line = load(l);
      for (int half = 1; half < length; half *= 2) {
        _join(line, copy(l * length + half), divide_up(length - half, 2 * half), 2 * half);
      }
      _move(_at(out.from(l)), line, 1);
    }
  }

  void combine(states left, states right, int count) const override {
    _join(_at(left), _at(right), count, 1);
  }

  void copy(states out, states from, int count) const override {
    sheet_loops{*this}.copy(out, from, count);
  }
  void join(states out, states left, states right, int count) const override {
    sheet_loops{*this}.join(out, left, right, count);
  }
  void scan(const scan_sheet& sheet) const override { scan_with(sheet_loops{*this}, sheet); }
  void windows(const window_sheets& sheets) const override {
    double_with(sheet_loops{*this}, sheets);
  }

  void finish(const settings& given, states roots, int count, void* results) const override {
    auto* const to = static_cast<std::byte*>(results);
    if (!given.has_init) {
      if (roots.data != nullptr) std::memcpy(to, _at(roots).values, count * _size);
      return;
    }
    for (int k = 0; k < count; ++k) std::memcpy(to + k * _size, given.init.items, _size);
    std::byte kept[batch];
    std::memset(kept, 1, batch);
    for (int k = 0; k < count && roots.data != nullptr; k += batch) {
      _join({to + k * _size, kept}, _at(roots.from(k)), lesser(batch, count - k), 1);
    }
  }

  void pack(states from, int count, int64_t /*distance*/, std::byte* to,
            int64_t stride) const override {
    const cells all = _at(from);
    for (int k = 0; k < count; ++k, to += stride) {
      std::memcpy(to, all.values + k * _size, _size);
      to[_size] = _masked ? all.keep[k] : std::byte{1};
    }
  }
  void unpack(const std::byte* from, int64_t stride, int count, states to) const override {
    const cells all = _at(to);
    for (int k = 0; k < count; ++k, from += stride) {
      std::memcpy(all.values + k * _size, from, _size);
      all.keep[k] = from[_size];
    }
  }

 private:
  static constexpr int batch = 256;
  struct cells {
    std::byte* values;
    std::byte* keep;
  };

  /// The `Loops` of sheet_loops.hpp.
  struct sheet_loops {
    const folding_part& of;

    void copy(states out, states from, int64_t count) const {
      of._move(of._at(out), of._at(from), count);
    }
    void join(states out, states left, states right, int64_t count) const {
      join_into(out, right, count, [&](cells to, int64_t done, int size) {
        of._move(to, of._at(left.from(done)), size);
      });
    }
    void carry(states out, states left, states right, int64_t count) const {
      join_into(out, right, count, [&](cells to, int64_t /*done*/, int size) {
        of._move(to, of._at(left), 1);
        for (int filled = 1; filled < size; filled *= 2) {
          of._move({to.values + filled * of._size, to.keep + filled}, to,
                   lesser(filled, size - filled));
        }
      });
    }
    void scan(states all, int64_t count) const { scan_rows(*this, all, count, 1); }

    /// out[k] = combine(left, right[k]), where `fill(to, done, size)` gives a batch of the lefts.
    template <class Fill>
    void join_into(states out, states right, int64_t count, const Fill& fill) const {
      buffer<std::byte, batch * max_element_bytes> values;
      std::byte keep[batch];
      const cells lefts{values.data(), keep};
      for (int64_t done = 0; done < count; done += batch) {
        const int size = at_most(count - done, batch);
        fill(lefts, done, size);
        of._join(lefts, of._at(right.from(done)), size, 1);
        of._move(of._at(out.from(done)), lefts, size);
      }
    }
  };

  cells _at(states block) const {
    return {block.data + block.at * _size, _masked ? block.field(_size).as<std::byte>() : nullptr};
  }
  const std::byte* _line(operand array, int l) const {
    return static_cast<const std::byte*>(array.data) + l * array.pitch * _size;
  }
  void _move(cells to, cells from, int64_t count) const {
    std::memcpy(to.values, from.values, count * _size);
    if (_masked) std::memcpy(to.keep, from.keep, count);
  }
  static void _check(bool raised) {
    if (raised) throw std::runtime_error(message("the operator's function raised an exception"));
  }

  /// The tree over one line, whose first level comes in runs so that memory stays busy.
  void _halve_line(tile& shape, const std::byte* level, std::byte* above, cells root) const {
    std::byte* spare = above + stage_bytes / 2;
    for (int size = shape.length; size > 1; size = (size + 1) / 2) {
      const int run = size == shape.length ? 1024 / static_cast<int>(_size) : size;
      for (int i = 0; i < size / 2; i += run) {
        const int count = lesser(run, size / 2 - i);
        if (size == shape.length) shape.ahead.advance(2 * count * _size);
        _check(_loops.halve(above + i * _size, level + 2 * i * _size, count));
      }
      if (size % 2 != 0) std::memcpy(above + size / 2 * _size, level + (size - 1) * _size, _size);
      level = above;
      std::swap(above, spare);
    }
    std::memcpy(root.values, level, _size);
  }

  /// Combines `count` pairs, `step` cells apart, into `left`. With no mask `step` is 1.
  void _join(cells left, cells right, int count, int step) const {
    if (!_masked) return _check(_loops.absorb(left.values, right.values, count));
    // The function sees only pairs of kept values, packed together.
    buffer<std::byte, batch * max_element_bytes> lefts, rights;
    int64_t places[batch];
    for (int k = 0; k < count;) {
      int packed = 0;
      for (; k < count && packed < batch; ++k) {
        const int64_t i = int64_t{k} * step;
        if (right.keep[i] == std::byte{0}) continue;
        std::byte* to = left.values + i * _size;
        if (std::exchange(left.keep[i], std::byte{1}) != std::byte{0}) {
          std::memcpy(lefts.data() + packed * _size, to, _size);
          to = rights.data() + packed * _size;
          places[packed++] = i;
        }
        std::memcpy(to, right.values + i * _size, _size);
      }
      _check(_loops.absorb(lefts.data(), rights.data(), packed));
      for (int p = 0; p < packed; ++p) {
        std::memcpy(left.values + places[p] * _size, lefts.data() + p * _size, _size);
      }
    }
  }

  function_loops _loops;
  bool _masked;
  int64_t _size;
};

}  // namespace

std::unique_ptr<part> function_part(function_loops loops, bool masked, element type) {
  return std::make_unique<folding_part>(loops, masked, type);
}

}  // namespace lanefold::detail::python
