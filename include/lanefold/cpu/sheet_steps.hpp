// The loops of scans and windows that depend on a call's types. Each goes over neighbouring states,
// one leaf at a time; the compiled library puts them together.
#pragma once

#include <lanefold/core/prefixes.hpp>
#include <lanefold/cpu/portable.hpp>

namespace lanefold::detail::on_cpu {

template <class State>
void copy_states(states out, states from, int count) {
  baseline_clone([=] {
    const planes<State> to(out), source(from);
    const int64_t size = count;
    LF_DETAIL_INDEPENDENT
    for (int64_t k = 0; k < size; ++k) to.set(k, source[k]);
  });
}

/// out[k] = combine(carry, right[k]), for k from `begin` to `end`.
template <class Leaf, class Planes>
[[gnu::always_inline]] inline void add_carry(const Leaf& leaf, const typename Leaf::state carry,
                                             const Planes& out, const Planes& right, int64_t begin,
                                             int64_t end) {
  LF_DETAIL_INDEPENDENT
  for (int64_t k = begin; k < end; ++k) out.set(k, leaf.combine(carry, right[k]));
}

template <class Leaf>
void carry_states(const Leaf& leaf, states out, states carry, states right, int count) {
  vectorised([=, &leaf] {
    using block = planes<typename Leaf::state>;
    add_carry(leaf, block(carry)[0], block(out), block(right), 0, count);
  });
}

/// Turns the states of `count` neighbours into those of their prefixes.
template <class Leaf>
void scan_states(const Leaf& leaf, states all, int count) {
  using state = typename Leaf::state;
  vectorised([=, &leaf] {
    const planes<state> at(all);
    if constexpr (has<Leaf, order_free>) {
      state total = at[0];
      for (int64_t k = 1; k < count; ++k) at.set(k, total = leaf.combine(total, at[k]));
    } else {
      // The lowest levels are too short for vectors, and stay in registers.
      constexpr int group = 8;
      const int64_t grouped = count / group * group;
      for (int64_t first = 0; first < grouped; first += group) {
        auto some = blank<array<state, group>>();
        for_each_index<group>([&]<int K>(constant<K>) { some[K] = at[first + K]; });
        scan_neighbours(leaf, some);
        for_each_index<group>([&]<int K>(constant<K>) { at.set(first + K, some[K]); });
      }
      for (int64_t half = 1; half < count; half *= 2) {
        for (int64_t right = (half < group ? grouped : 0) + half; right < count;
             right += 2 * half) {
          add_carry(leaf, at[right - 1], at, at, right, lesser<int64_t>(right + half, count));
        }
      }
    }
  });
}

template <class R, class Source>
void lift_line(const job& work, const operand* arrays, int count, int64_t first, int step,
               states out) {
  const auto reader = reader_of(*static_cast<const Source*>(work.source), arrays);
  vectorised([=, &reducer = *static_cast<const R*>(work.reducer)] {
    const int64_t size = count;
    LF_DETAIL_INDEPENDENT
    for (int64_t k = 0; k < size; ++k) {
      write_state<R>(out, k, reducer.lift(reader[k], first + k * step));
    }
  });
}

/// The `sheet_steps` that read no values.
template <class R>
struct state_steps {
  static const R& reducer_of(const job& work) { return *static_cast<const R*>(work.reducer); }

  static void copy(const job& work, states out, states from, int count) {
    const auto of_leaf = [=]<class Leaf>(const Leaf& /*leaf*/, auto... blocks) {
      copy_states<typename Leaf::state>(blocks..., count);
    };
    for_each_leaf(reducer_of(work), of_leaf, out, from);
  }
  static void join(const job& work, states out, states left, states right, int count) {
    const auto of_leaf = [=](const auto& leaf, auto... blocks) {
      combine_states(leaf, blocks..., count);
    };
    for_each_leaf(reducer_of(work), of_leaf, out, left, right);
  }
  static void carry(const job& work, states out, states left, states right, int count) {
    const auto of_leaf = [=](const auto& leaf, auto... blocks) {
      carry_states(leaf, blocks..., count);
    };
    for_each_leaf(reducer_of(work), of_leaf, out, left, right);
  }
  static void scan(const job& work, states all, int count) {
    const auto of_leaf = [=](const auto& leaf, states own) { scan_states(leaf, own, count); };
    for_each_leaf(reducer_of(work), of_leaf, all);
  }
};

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
  work.sheets = {lift_line<R, Source>, steps::copy, steps::join, steps::carry, nullptr};
  if constexpr (Scans) work.sheets.scan = steps::scan;
  return work;
}

}  // namespace lanefold::detail::on_cpu
