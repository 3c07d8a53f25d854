// Typed access to `states`: one array for each field of a built-in's state.
#pragma once

#include <lanefold/cpu/tile.hpp>
#include <lanefold/ops/covariance.hpp>
#include <lanefold/ops/fixed_point.hpp>
#include <lanefold/ops/logsumexp.hpp>

namespace lanefold::detail::on_cpu {

template <class S>
struct whole_values {
  S* all;

  explicit whole_values(states block) : all(block.as<S>()) {}
  S operator[](int64_t i) const { return all[i]; }
  void set(int64_t i, const S& s) const {
    if constexpr (requires { all[i] = s; }) {
      all[i] = s;
    } else {
      __builtin_memcpy(static_cast<void*>(all + i), &s, sizeof(S));
    }
  }
};

template <class S>
struct planes : whole_values<S> {
  using whole_values<S>::whole_values;
};

template <real_number T>
struct planes<indexed<T>> {
  T* value;
  int64_t* index;

  explicit planes(states block)
      : value(block.as<T>()), index(block.field(sizeof(int64_t)).as<int64_t>()) {}
  indexed<T> operator[](int64_t i) const { return {value[i], index[i]}; }
  void set(int64_t i, const indexed<T>& s) const { value[i] = s.value, index[i] = s.index; }
};

template <float_or_double T>
struct planes<scaled_sum<T>> {
  T* max;
  T* others;

  explicit planes(states block) : max(block.as<T>()), others(max + block.capacity) {}
  scaled_sum<T> operator[](int64_t i) const { return {max[i], others[i]}; }
  void set(int64_t i, const scaled_sum<T>& s) const { max[i] = s.max, others[i] = s.others; }
};

template <float_or_double T>
struct planes<moments<T>> {
  T* count;
  T* first;
  T* offset;
  T* squares;

  explicit planes(states block)
      : count(block.as<T>()),
        first(count + block.capacity),
        offset(first + block.capacity),
        squares(offset + block.capacity) {}
  moments<T> operator[](int64_t i) const { return {count[i], first[i], offset[i], squares[i]}; }
  void set(int64_t i, const moments<T>& s) const {
    count[i] = s.count, first[i] = s.first, offset[i] = s.offset, squares[i] = s.squares;
  }
};

template <float_or_double T, int Sums>
struct planes<comoments<T, Sums>> {
  T* count;
  int64_t capacity;

  explicit planes(states block) : count(block.as<T>()), capacity(block.capacity) {}
  comoments<T, Sums> operator[](int64_t i) const {
    comoments<T, Sums> s{count[i], {_at(1, i), _at(2, i)}, {_at(3, i), _at(4, i)}, {}};
    for_each_index<Sums>([&]<int K>(constant<K>) { s.sums[K] = _at(5 + K, i); });
    return s;
  }
  void set(int64_t i, const comoments<T, Sums>& s) const {
    count[i] = s.count;
    _at(1, i) = s.first[0], _at(2, i) = s.first[1];
    _at(3, i) = s.offset[0], _at(4, i) = s.offset[1];
    for_each_index<Sums>([&]<int K>(constant<K>) { _at(5 + K, i) = s.sums[K]; });
  }

 private:
  T& _at(int field, int64_t i) const { return count[field * capacity + i]; }
};

/// It is too large to copy for each use.
template <class T>
struct planes<fixed_point<T>> : whole_values<fixed_point<T>> {
  using whole_values<fixed_point<T>>::whole_values;
  const fixed_point<T>& operator[](int64_t i) const { return this->all[i]; }
};

template <int I, class R>
using part_t = plain_t<decltype(get<I>(declared<R>().parts))>;

/// Where the state of part `I` lies in that of the fuse `R`.
template <int I, class R>
constexpr std::size_t part_offset() {
  if constexpr (I == 0) {
    return 0;
  } else {
    const std::size_t end = part_offset<I - 1, R>() + sizeof(typename part_t<I - 1, R>::state);
    const std::size_t alignment = alignof(typename part_t<I, R>::state);
    return divide_up(end, alignment) * alignment;
  }
}

/// Whether a reducer's states lie in a block just as they do in an array of them.
template <class R>
constexpr bool has_one_plane() {
  if constexpr (is_mapped<R> || is_finished<R>) {
    return has_one_plane<decltype(R::inner)>();
  } else {
    return !is_fused<R> && requires(planes<typename R::state> block) { block.all; };
  }
}

/// State `i` of a reducer, put together from its leaves' planes.
template <class R>
decltype(auto) read_state(states block, int64_t i) {
  if constexpr (is_mapped<R> || is_finished<R>) {
    return read_state<decltype(R::inner)>(block, i);
  } else if constexpr (is_fused<R>) {
    return [&]<int... I>(indices<I...>) {
      return typename R::state{read_state<part_t<I, R>>(block.field(part_offset<I, R>()), i)...};
    }(indices_below<R::count>{});
  } else {
    return planes<typename R::state>(block)[i];
  }
}

template <class R>
void write_state(states block, int64_t i, const typename R::state& s) {
  if constexpr (is_mapped<R> || is_finished<R>) {
    write_state<decltype(R::inner)>(block, i, s);
  } else if constexpr (is_fused<R>) {
    for_each_index<R::count>([&]<int I>(constant<I>) {
      write_state<part_t<I, R>>(block.field(part_offset<I, R>()), i, get<I>(s));
    });
  } else {
    planes<typename R::state>(block).set(i, s);
  }
}

/// Calls `visit(leaf, blocks...)` for each leaf of a reducer, with its own states in each block.
template <class R, class Visit, class... Blocks>
void for_each_leaf(const R& reducer, const Visit& visit, const Blocks&... blocks) {
  if constexpr (is_mapped<R> || is_finished<R>) {
    for_each_leaf(reducer.inner, visit, blocks...);
  } else if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      const auto visit_part = [&](const auto& part, std::size_t offset) {
        for_each_leaf(part, visit, blocks.field(offset)...);
      };
      (visit_part(get<I>(reducer.parts), part_offset<I, R>()), ...);
    }(indices_below<R::count>{});
  } else {
    visit(reducer, blocks...);
  }
}

/// Room for `N` values that need no constructor, and for a vector that starts at the last.
template <class T, int N>
struct buffer {
  alignas(greater<std::size_t>(cache_line_bytes,
                               alignof(T))) std::byte bytes[N * sizeof(T) + reach_bytes(sizeof(T))];

  T* data() { return reinterpret_cast<T*>(bytes); }
  states as_states() { return {bytes, N, 0}; }
};

}  // namespace lanefold::detail::on_cpu
