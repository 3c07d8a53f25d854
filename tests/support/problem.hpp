// Runs a subject on one layout, and checks each output against its row or segment reduced alone.
#pragma once

#include <algorithm>
#include <numeric>

#include <lanefold/cpu/targets.hpp>

#include "support/subject.hpp"

namespace test {

/// Where an array lies in an allocation that ends with it.
struct placement {
  /// The elements before the array's lowest address.
  std::int64_t margin = 0;
  extents strides;
};

struct problem {
  extents shape;
  placement values;
  placement partner;
  extents output_shape;
  placement output;
  /// As the call gets them. Segments have `offsets` instead.
  extents axes;
  extents offsets;
  bool waits = false;
  flavour kind = flavour::ordinary;
  std::uint64_t seed = 0;
};

inline std::int64_t product_of(const extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

inline std::string describe(const problem& p) {
  using testing::PrintToString;
  const auto place = [](const placement& at) {
    return PrintToString(at.strides) + " from " + std::to_string(at.margin);
  };
  return "shape " + PrintToString(p.shape) + ", strides " + place(p.values) + ", partner's " +
         place(p.partner) + ", output's " + place(p.output) + ", axes " + PrintToString(p.axes) +
         ", offsets " + PrintToString(p.offsets) + (p.waits ? ", waiting" : "") + ", flavour " +
         std::to_string(static_cast<int>(p.kind)) + ", seed " + std::to_string(p.seed);
}

/// Calls `visit(position)` for each element of a strided array, in row-major order.
inline void for_each_position(const extents& shape, const extents& strides, std::int64_t position,
                              const std::function<void(std::int64_t)>& visit,
                              std::size_t axis = 0) {
  if (axis == shape.size()) return visit(position);
  for (std::int64_t i = 0; i < shape[axis]; ++i) {
    for_each_position(shape, strides, position + i * strides[axis], visit, axis + 1);
  }
}

/// An array of a problem, on the host and in the executor's memory.
struct operand {
  operand(const extents& shape, const placement& at, std::size_t size)
      : element_size(size), origin(at.margin), slots(at.margin), view{nullptr, shape, at.strides} {
    if (product_of(shape) == 0 || size == 0) return;
    for (std::size_t k = 0; k < shape.size(); ++k) {
      const std::int64_t reach = (shape[k] - 1) * at.strides[k];
      origin -= std::min<std::int64_t>(reach, 0);
      slots += std::abs(reach);
    }
    ++slots;
  }

  void hold(bytes contents) {
    host = std::move(contents);
    memory = buffer<unsigned char>(host);
    view.data = memory.data() + origin * element_size;
  }
  /// The entries of the shape or the strides for some of the axes.
  static extents pick(const extents& all, const extents& axes) {
    extents some;
    for (const std::int64_t k : axes) some.push_back(all[k]);
    return some;
  }
  extents positions(const extents& axes, std::int64_t start) const {
    extents all;
    for_each_position(pick(view.shape, axes), pick(view.strides, axes), start,
                      [&](std::int64_t position) { all.push_back(position); });
    return all;
  }
  /// A contiguous copy of the elements at `start` plus each of `steps`.
  void gather(std::int64_t start, const extents& steps, bytes& into) const {
    if (element_size == 0) return;
    const std::size_t size = element_size;
    into.resize(steps.size() * size);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      std::memcpy(&into[i * size], &host[(start + steps[i]) * size], size);
    }
  }

  std::size_t element_size;
  std::int64_t origin;
  std::int64_t slots;
  arguments::array view;
  bytes host;
  buffer<unsigned char> memory = buffer<unsigned char>(0);
};

/// A problem's arrays, and the results that a call must leave among untouched slots.
class trial {
 public:
  trial(const subject_model& model, const problem& p)
      : _model(model),
        _values(p.shape, p.values, model.value.size),
        _partner(p.shape, model.partner.size == 0 ? p.values : p.partner, model.partner.size),
        _output(p.output_shape, p.output, model.result_size),
        _offsets(p.offsets) {
    _values.hold(model.value.make(_values.slots, p.kind, p.seed));
    if (model.partner.size != 0) _partner.hold(model.partner.make(_partner.slots, p.kind, ~p.seed));
    _output.hold(bytes(++_output.slots * model.result_size, unwritten_byte));
    extents slots;
    for_each_position(p.output_shape, p.output.strides, _output.origin,
                      [&](std::int64_t slot) { slots.push_back(slot); });
    p.offsets.empty() ? _expect_axes(p, slots) : _expect_segments(p, slots);
    given = {_values.view, _partner.view, _output.view, p.axes, _offsets.data(), p.waits};
  }

  /// Also readies the output for another call.
  testing::AssertionResult output_is_right() const {
    const bytes actual = _output.memory.read();
    fill_bytes(_output.memory.data(), unwritten_byte, actual.size());
    return _model.compare(actual.data(), _output.host.data(), _output.slots);
  }
  bool input_is_intact() const {
    return _values.memory.read() == _values.host && _partner.memory.read() == _partner.host;
  }

  arguments given;

 private:
  void _expect_axes(const problem& p, const extents& slots) {
    const auto rank = std::ssize(p.shape);
    extents kept;
    extents reduced;
    for (std::int64_t k = 0; k < rank; ++k) {
      if (std::ranges::count(p.axes, k) + std::ranges::count(p.axes, k - rank) == 0) {
        kept.push_back(k);
      } else if (p.shape[k] != 1) {
        reduced.push_back(k);
      }
    }
    const extents& strides = p.values.strides;
    if (_model.follows_layout &&
        operand::pick(strides, reduced) == operand::pick(_partner.view.strides, reduced)) {
      std::sort(reduced.begin(), reduced.end(), [&](std::int64_t a, std::int64_t b) {
        return std::pair(-std::abs(strides[a]), a) < std::pair(-std::abs(strides[b]), b);
      });
    }
    const extents steps = _values.positions(reduced, 0);
    const extents starts = _values.positions(kept, _values.origin);
    const bool paired = _partner.element_size != 0;
    const extents partner_steps = paired ? _partner.positions(reduced, 0) : extents{};
    const extents partner_starts = _partner.positions(kept, _partner.origin);
    bytes row;
    bytes partner_row;
    for (std::size_t k = 0; k < slots.size(); ++k) {
      _values.gather(starts[k], steps, row);
      _partner.gather(partner_starts[k], partner_steps, partner_row);
      _model.expect(row.data(), partner_row.data(), std::ssize(steps), _result(slots[k]));
    }
  }

  void _expect_segments(const problem& p, const extents& slots) {
    bytes line;
    bytes partner_line;
    _values.gather(_values.origin, _values.positions({0}, 0), line);
    _partner.gather(_partner.origin, _partner.positions({0}, 0), partner_line);
    for (std::size_t k = 0; k < slots.size(); ++k) {
      _model.expect(line.data() + p.offsets[k] * _values.element_size,
                    partner_line.data() + p.offsets[k] * _partner.element_size,
                    p.offsets[k + 1] - p.offsets[k], _result(slots[k]));
    }
  }

  void* _result(std::int64_t slot) { return &_output.host[slot * _output.element_size]; }

  const subject_model& _model;
  operand _values;
  operand _partner;
  operand _output;
  buffer<std::int64_t> _offsets;
};

/// Calls `body(executor, name)` under settings that must not change a result.
#if defined(LF_HAS_GPU)
template <class Body>
void vary(const lf::gpu& gpu, std::uint64_t /*seed*/, const Body& body) {
  body(gpu, "lf::gpu");
}
#else
template <std::derived_from<lf::sim> Simulator, class Body>
void vary(Simulator sim, std::uint64_t seed, const Body& body) {
  sim.seed = seed;
  sim.processors = static_cast<int>(1 + scramble(seed) % 7);
  body(sim, std::to_string(sim.processors) + " processors");
}
#endif
/// Every target and every thread count. The seed pairs them.
template <class Body>
void vary(const lf::cpu& /*cpu*/, std::uint64_t seed, const Body& body) {
  static const std::vector<std::string> targets = lf::detail::cpu_targets();
  constexpr int thread_counts[] = {1, 2, 3, 7};
  for (std::size_t k = 0; k < std::max(targets.size(), std::size(thread_counts)); ++k) {
    const std::string& name = targets[k % targets.size()];
    const lf::detail::forced_cpu_target target(name);
    const int threads = thread_counts[(k + seed) % std::size(thread_counts)];
    body(lf::cpu{.threads = threads}, name + ", " + std::to_string(threads) + " threads");
  }
}

/// Stops at the first problem that fails.
template <class Executor>
void check(const Executor& executor, const subject<Executor>& tested,
           const std::vector<problem>& problems) {
  for (const problem& p : problems) {
#if defined(__SANITIZE_ADDRESS__)
    // The large problems would take most of the time, and they are all run without the sanitizer.
    if (product_of(p.shape) > 70'000 && p.seed % 8 != 0) continue;
#endif
    const trial attempt(tested, p);
    bool failed = false;
    vary(executor, p.seed, [&](const Executor& varied, const std::string& setting) {
      tested.run(varied, attempt.given);
      const testing::AssertionResult right = attempt.output_is_right();
      if (!failed) {
        EXPECT_TRUE(right) << tested.name << "\n" << setting << "\n" << describe(p);
      }
      failed |= !right;
    });
    ASSERT_TRUE(attempt.input_is_intact()) << tested.name << "\n" << describe(p);
    if (failed) return;
  }
}

}  // namespace test
