// How a tree's kernel reaches the values of a tile: in one array, or for pairs in two.
#pragma once

#include <array>
#include <lanefold/cpu/kernels.hpp>

namespace lanefold::detail::on_cpu {

template <class Value>
struct access {
  using pointer = const Value*;
  /// The distance from a line to the next.
  using pitch = int64_t;
  using prefetcher = lookahead;
  static constexpr int element_bytes = sizeof(Value);

  static pointer first_line(const kernel_call& call) {
    return static_cast<pointer>(call.values.data);
  }
  static pitch pitch_of(const kernel_call& call) { return call.values.pitch; }
  static std::array<const void*, 1> addresses(pointer at) { return {at}; }
  static prefetcher prefetcher_of(const tile& shape) { return shape.ahead; }
  static void put_back(const prefetcher& ahead, tile& shape) { shape.ahead = ahead; }
};

/// Each type has the operations of the one array's, and does them to both arrays.
template <class T>
struct access<pair<T, T>> {
  struct pitch {
    int64_t first;
    int64_t second;

    bool operator==(int64_t both) const { return first == both && second == both; }
    pitch operator*(int64_t lines) const { return {first * lines, second * lines}; }
    pitch operator<<(int height) const { return {first << height, second << height}; }
  };

  struct pointer {
    const T* first;
    const T* second;

    pair<T, T> operator[](int64_t i) const { return {first[i], second[i]}; }
    pointer operator+(pitch by) const { return {first + by.first, second + by.second}; }
    pointer operator+(int64_t by) const { return *this + pitch{by, by}; }
    void operator+=(const auto& by) { *this = *this + by; }
    void operator-=(int64_t by) { *this += -by; }
  };

  struct prefetcher {
    lookahead first;
    lookahead second;

    bool is_idle() const { return first.is_idle() && second.is_idle(); }
    template <std::size_t Bytes>
    [[gnu::always_inline]] void follow(pointer from) const {
      first.follow<Bytes>(from.first);
      second.follow<Bytes>(from.second);
    }
    template <std::size_t Bytes>
    [[gnu::always_inline]] void advance_by() {
      first.advance_by<Bytes>();
      second.advance_by<Bytes>();
    }
  };
  static constexpr int element_bytes = sizeof(T);

  static pointer first_line(const kernel_call& call) {
    return {static_cast<const T*>(call.values.data), static_cast<const T*>(call.seconds.data)};
  }
  static pitch pitch_of(const kernel_call& call) { return {call.values.pitch, call.seconds.pitch}; }
  static std::array<const void*, 2> addresses(pointer at) { return {at.first, at.second}; }
  static prefetcher prefetcher_of(const tile& shape) { return {shape.ahead, shape.other_ahead}; }
  static void put_back(const prefetcher& ahead, tile& shape) {
    shape.ahead = ahead.first;
    shape.other_ahead = ahead.second;
  }
};

template <class Value>
[[gnu::always_inline]] inline auto line_of(const kernel_call& call, int l) {
  return access<Value>::first_line(call) + access<Value>::pitch_of(call) * l;
}

/// Value `i` of output `k`.
template <class Value>
Value value_at(const kernel_call& call, int k, int i) {
  if (call.shape.cuts != nullptr) return line_of<Value>(call, 0)[call.shape.cuts[k] + i];
  return call.shape.across ? line_of<Value>(call, i)[k] : line_of<Value>(call, k)[i];
}

/// Whether `holds(k)` for some k below `count`. A loop of a fixed length is vectorised at -O2.
template <class Test>
[[gnu::always_inline]] inline bool any_below(int count, const Test& holds) {
  constexpr int batch = 32;
  int found = 0, k = 0;
  for (; k + batch <= count; k += batch) {
    for (int i = 0; i < batch; ++i) found |= holds(k + i);
  }
  for (; k < count; ++k) found |= holds(k);
  return found != 0;
}

/// Calls `use` with the tag of a real floating-point type.
template <class Use>
void with_floating(element type, const Use& use) {
  if (type == element::float32) return use(type_tag<float>{});
  if (type == element::float64) return use(type_tag<double>{});
  if (type == element::float16) return use(type_tag<float16>{});
  use(type_tag<bfloat16>{});
}

}  // namespace lanefold::detail::on_cpu
