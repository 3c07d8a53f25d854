// The steps of scans and windows that depend on a call's types. Each takes one leaf at a time.
#pragma once

#include <lanefold/core/prefixes.hpp>
#include <lanefold/cpu/sheet_loops.hpp>
#include <lanefold/cpu/walk.hpp>

namespace lanefold::detail::on_cpu {

/// `scan_with` for a sum of floats or doubles down a sheet. It may rewrite the vector after the
/// sheet's end.
void running_sum_kernel(element type, const scan_sheet& sheet);
/// The same results as `double_with` for a sum of 64-bit integers, from differences of its
/// prefixes.
void integer_windows_kernel(const window_sheets& sheets);

/// The `Loops` of sheet_loops.hpp.
template <class Leaf>
struct leaf_loops {
  using state = typename Leaf::state;
  using block = planes<state>;

  const Leaf& leaf;

  static void copy(states out, states from, int64_t count) {
    baseline_clone([=] {
      const block to(out), source(from);
      LF_DETAIL_INDEPENDENT
      for (int64_t k = 0, size = count; k < size; ++k) to.set(k, source[k]);
    });
  }
  void join(states out, states left, states right, int64_t count) const {
    combine_states(leaf, out, left, right, count);
  }
  void carry(states out, states left, states right, int64_t count) const {
    vectorised([=, this] { _carry(block(left)[0], block(out), block(right), 0, count); });
  }
  void scan(states all, int64_t count) const {
    const block at(all);
    // A chain of floating-point steps waits for each, and is slower than vectors over every level.
    if constexpr (has<Leaf, order_free> && !floating<state>) {
      baseline_clone([=, this] {
        state total = at[0];
        for (int64_t k = 1; k < count; ++k) at.set(k, total = leaf.combine(total, at[k]));
      });
    } else {
      vectorised([=, this] {
        // The lowest levels are too short for vectors, and stay in registers.
        constexpr int group = 8;
        const int64_t size = count, grouped = size / group * group;
        for (int64_t first = 0; first < grouped; first += group) {
          auto some = blank<array<state, group>>();
          for_each_index<group>([&]<int K>(constant<K>) { some[K] = at[first + K]; });
          scan_halves<0, group>(leaf, some);
          for_each_index<group>([&]<int K>(constant<K>) { at.set(first + K, some[K]); });
        }
        for (int64_t half = 1; half < size; half *= 2) {
          for (int64_t right = (half < group ? grouped : 0) + half; right < size;
               right += 2 * half) {
            _carry(at[right - 1], at, at, right, lesser(right + half, size));
          }
        }
      });
    }
  }

 private:
  [[gnu::always_inline]] void _carry(const state left, const block out, const block right,
                                     int64_t begin, int64_t end) const {
    LF_DETAIL_INDEPENDENT
    for (int64_t k = begin; k < end; ++k) out.set(k, leaf.combine(left, right[k]));
  }
};

/// The simplest leaf that combines states as `leaf` does, so that many share their loops.
template <class Leaf>
auto simplest_leaf(const Leaf& leaf) {
  return leaf;
}
template <class T, number A, bool Multiply>
arithmetic_leaf<A, A, Multiply> simplest_leaf(const arithmetic_leaf<T, A, Multiply>& /*leaf*/) {
  return {};
}
template <class T>
sum_leaf<int64_t, int64_t> simplest_leaf(const count_leaf<T>& /*leaf*/) {
  return {};
}
template <has<pads> Leaf>
auto simplest_leaf(const sparse<Leaf>& masked_leaf) {
  return simplest_leaf(masked_leaf.leaf);
}

template <class Leaf>
void scan_leaf(const Leaf& leaf, const scan_sheet& sheet) {
  using state = typename Leaf::state;
  if constexpr (float_or_double<state> && same<Leaf, sum_leaf<state, state>>) {
    if (sheet.is_down) return running_sum_kernel(element_of<state>(), sheet);
  }
  scan_with(leaf_loops<Leaf>{leaf}, sheet);
}

template <class Leaf>
void windows_of_leaf(const Leaf& leaf, const window_sheets& sheets) {
  if constexpr (one_of<Leaf, sum_leaf<int64_t, int64_t>, sum_leaf<uint64_t, uint64_t>>) {
    integer_windows_kernel(sheets);
  } else {
    double_with(leaf_loops<Leaf>{leaf}, sheets);
  }
}

/// The `sheet_steps` that read no values.
template <class R>
struct state_steps {
  static void copy(const job& work, states out, states from, int count) {
    _each(
        work,
        [=]<class Leaf>(const Leaf& /*leaf*/, auto... blocks) {
          leaf_loops<Leaf>::copy(blocks..., count);
        },
        out, from);
  }
  static void join(const job& work, states out, states left, states right, int count) {
    _each(
        work, [=](const auto& leaf, auto... blocks) { combine_states(leaf, blocks..., count); },
        out, left, right);
  }
  static void scan(const job& work, const scan_sheet& sheet) {
    _each(work, [](const auto& leaf, const scan_sheet& own) { scan_leaf(leaf, own); }, sheet);
  }
  static void windows(const job& work, const window_sheets& sheets) {
    _each(
        work, [](const auto& leaf, const window_sheets& own) { windows_of_leaf(leaf, own); },
        sheets);
  }

 private:
  template <class Visit, class... Blocks>
  static void _each(const job& work, const Visit& visit, const Blocks&... blocks) {
    const auto simplified = [&](const auto& leaf, const auto&... own) {
      visit(simplest_leaf(leaf), own...);
    };
    for_each_leaf(*static_cast<const R*>(work.reducer), simplified, blocks...);
  }
};

template <class R, class Source>
void lift_sheet(const job& work, const operand* arrays, const sheet_places& at, states out) {
  const auto reader = reader_of(*static_cast<const Source*>(work.source), arrays);
  vectorised([=, &reducer = *static_cast<const R*>(work.reducer)] {
    const int64_t lines = at.is_down ? at.width : at.rows, length = at.is_down ? at.rows : at.width;
    const int64_t step = at.is_down ? at.step : 0;
    for (int64_t l = 0; l < lines; ++l) {
      const int64_t index = at.first + l * (at.step - step);
      LF_DETAIL_INDEPENDENT
      for (int64_t k = 0; k < length; ++k) {
        write_state<R>(out, l * length + k, reducer.lift(reader[l * length + k], index + k * step));
      }
    }
  });
}

/// The arguments must outlive the job.
template <bool Scans, class R, class Source>
job sheet_job_for(const R& reducer, const Source& source) {
  using steps = state_steps<R>;
  constexpr int widest = greater<int>(sizeof(typename R::state), sizeof(typename R::value));
  constexpr auto alignment = greater(alignof(typename R::state), alignof(typename R::value));
  job work{};
  work.needs.tile_values = sheet_values(widest);
  work.needs.state_size = sizeof(typename R::state);
  work.needs.alignment = greater<int>(alignment, cache_line_bytes);
  work.needs.pass_bytes = 4 * widest;
  work.reducer = &reducer;
  work.source = &source;
  work.sheets.lift = lift_sheet<R, Source>;
  if constexpr (Scans) {
    work.sheets.copy = steps::copy;
    work.sheets.join = steps::join;
    work.sheets.scan = steps::scan;
  } else {
    work.sheets.windows = steps::windows;
  }
  return work;
}

}  // namespace lanefold::detail::on_cpu
