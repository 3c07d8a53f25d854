// Sources and sinks: inputs and outputs as the back ends see them, with their shapes left to a
// plan.
//
// A source reads `arrays` arrays (a generator counts as one) along one axis. Every source has
//
//   source[i]               value i of the source
//   source.from(i)          the source that starts at value i
//   source.moved(offsets)   the source that starts `offsets[k]` elements further on in array k
//   source.along(steps)     the source that advances `steps[k]` elements a value in array k
//
// A sink writes one result over `arrays` arrays, at `offsets[k]` elements into array k.
#pragma once

#include <lanefold/core/number.hpp>

namespace lanefold::detail {

template <class T>
struct array_source {
  using value = T;
  static constexpr int arrays = 1;

  const T* data;
  int64_t step;

  LF_INLINE T operator[](int64_t i) const {
    if constexpr (same<T, bool>) {
      // Any non-zero byte is true, and reading it as a bool would be undefined.
      return reinterpret_cast<const unsigned char*>(data)[i * step] != 0;
    } else {
      return data[i * step];
    }
  }
  LF_INLINE array_source from(int64_t i) const { return {data + i * step, step}; }
  LF_INLINE array_source moved(const int64_t* offsets) const { return {data + *offsets, step}; }
  LF_INLINE array_source along(const int64_t* steps) const { return {data, *steps}; }
};

template <class F>
struct generated_source {
  using value = decltype(detail::call(declared<F>(), int64_t{}));
  static constexpr int arrays = 1;

  F function;
  int64_t first;
  int64_t step;

  LF_INLINE value operator[](int64_t i) const { return detail::call(function, first + i * step); }
  LF_INLINE generated_source from(int64_t i) const { return {function, first + i * step, step}; }
  LF_INLINE generated_source moved(const int64_t* offsets) const {
    return {function, first + *offsets, step};
  }
  LF_INLINE generated_source along(const int64_t* steps) const { return {function, first, *steps}; }
};

/// Makes the values of a `zip`. A pair drops out if either half does.
struct zip_values {
  template <class A, class B>
  LF_INLINE auto operator()(const A& a, const B& b) const {
    if constexpr (is_masked<A>) {
      return with_mask(a.keep, (*this)(a.value, b));
    } else if constexpr (is_masked<B>) {
      return with_mask(b.keep, (*this)(a, b.value));
    } else {
      return pair<A, B>{a, b};
    }
  }
};

/// Makes the values of a `where`.
struct mask_values {
  template <class Mask, class T>
  LF_INLINE auto operator()(const Mask& mask, const T& value) const {
    static_assert(integer_or_bool<Mask>, "lanefold: a mask holds bools or integers");
    return with_mask(mask != Mask{0}, value);
  }
};

/// Two sources read side by side. `Join` is `zip_values` or `mask_values`.
template <class Join, class A, class B>
struct joined_source {
  using join = Join;
  using value = decltype(Join{}(declared<typename A::value>(), declared<typename B::value>()));
  static constexpr int arrays = A::arrays + B::arrays;

  A first;
  B second;

  LF_INLINE value operator[](int64_t i) const { return Join{}(first[i], second[i]); }
  LF_INLINE joined_source from(int64_t i) const { return {first.from(i), second.from(i)}; }
  LF_INLINE joined_source moved(const int64_t* offsets) const {
    return {first.moved(offsets), second.moved(offsets + A::arrays)};
  }
  LF_INLINE joined_source along(const int64_t* steps) const {
    return {first.along(steps), second.along(steps + A::arrays)};
  }
};

template <class T>
struct array_sink {
  static constexpr int arrays = 1;

  T* data;

  template <class Result>
  LF_INLINE void write(const int64_t* offsets, const Result& result) const {
    if constexpr (same<T, Result>) {
      data[*offsets] = result;
    } else {
      data[*offsets] = canonical_nan(detail::convert<T>(result));
    }
  }
};

struct discard_sink {
  static constexpr int arrays = 0;

  template <class Result>
  LF_INLINE void write(const int64_t* /*offsets*/, const Result& /*result*/) const {}
};

/// Writes each part of a result to its own sink.
template <class... Sinks>
struct split_sink {
  static constexpr int arrays = (Sinks::arrays + ...);

  tuple<Sinks...> parts;

  template <class Result>
  LF_INLINE void write(const int64_t* offsets, const Result& result) const {
    static_assert(part_count<Result> == sizeof...(Sinks),
                  "lanefold: outputs(...) needs one entry for each part of the result");
    for_each_index<sizeof...(Sinks)>([&]<int I>(constant<I>) {
      get<I>(parts).write(offsets, get<I>(result));
      offsets += plain_t<decltype(get<I>(parts))>::arrays;
    });
  }
};

}  // namespace lanefold::detail
