// A strided array of up to 32 dimensions that someone else owns.
#pragma once

#include <lanefold/core/traits.hpp>

#if !defined(LF_DETAIL_FREESTANDING)
#include <iterator>

#include <lanefold/core/error.hpp>
#endif

namespace lanefold {

inline constexpr int max_rank = 32;

namespace detail {

/// An extent, stride or axis, from an integer of any type: braces would refuse to narrow a size_t.
struct any_integer {
  int64_t value;
  template <integer I>
  LF_INLINE constexpr any_integer(I x) : value(static_cast<int64_t>(x)) {}
};

#if !defined(LF_DETAIL_FREESTANDING)
template <class List>
concept integer_list = requires(const List& list) { any_integer(*std::begin(list)); };
#endif

}  // namespace detail

/// Strides count elements, may have any sign or be 0, and default to row-major. `Capacity` is the
/// most dimensions that the type holds: deduction picks the least, which keeps a view cheap in a
/// kernel, and `view<T>` holds any. Calls check a view; making one does not.
template <class T, int Capacity = max_rank>
class view {
  static_assert(Capacity >= 1 && Capacity <= max_rank,
                "lanefold: a view has at most 32 dimensions");
  using int64_t = detail::int64_t;

 public:
  using element_type = T;

  template <detail::integer Size>
  LF_INLINE view(T* data, Size size) : view(data, {size}) {}

  template <decltype(sizeof(int)) Rank>
    requires(Rank <= Capacity)
  LF_INLINE view(T* data, const detail::any_integer (&shape)[Rank]) : _data(data), _rank(Rank) {
    for (int axis = 0; axis < int{Rank}; ++axis) _shape[axis] = shape[axis].value;
    _make_row_major();
  }

  template <decltype(sizeof(int)) Rank, decltype(sizeof(int)) Strides>
    requires(Rank <= Capacity)
  LF_INLINE view(T* data, const detail::any_integer (&shape)[Rank],
                 const detail::any_integer (&strides)[Strides])
      : view(data, shape) {
    static_assert(Strides == Rank, "lanefold: a view needs one stride for each extent");
    for (int axis = 0; axis < int{Rank}; ++axis) _strides[axis] = strides[axis].value;
  }

  /// From a view of less capacity, or of mutable elements.
  template <class U, int Other>
    requires(Other <= Capacity && (detail::same<U, T> || detail::same<const U, T>))
  LF_INLINE view(const view<U, Other>& other) : _data(other.data()), _rank(other.rank()) {
    for (int axis = 0; axis < _rank; ++axis) {
      _shape[axis] = other.extent(axis);
      _strides[axis] = other.stride(axis);
    }
  }

#if !defined(LF_DETAIL_FREESTANDING)
  /// A rank known at run time: `shape` and `strides` are containers of integers.
  template <detail::integer_list Shape>
  view(T* data, const Shape& shape) : _data(data), _rank(static_cast<int>(std::size(shape))) {
    if (std::size(shape) > std::size_t{Capacity}) {
      detail::refuse("shape has ", _rank, " dimensions, and the limit is ", Capacity);
    }
    int axis = 0;
    for (const detail::any_integer extent : shape) _shape[axis++] = extent.value;
    _make_row_major();
  }

  template <detail::integer_list Shape, detail::integer_list Strides>
  view(T* data, const Shape& shape, const Strides& strides) : view(data, shape) {
    if (std::size(strides) != std::size(shape)) {
      detail::refuse("strides has ", std::size(strides), " entries, and shape has ", _rank);
    }
    int axis = 0;
    for (const detail::any_integer stride : strides) _strides[axis++] = stride.value;
  }
#endif

  LF_INLINE T* data() const { return _data; }
  LF_INLINE int rank() const { return _rank; }
  LF_INLINE int64_t extent(int axis) const { return _shape[axis]; }
  LF_INLINE int64_t stride(int axis) const { return _strides[axis]; }
  LF_INLINE const int64_t* shape() const { return _shape; }
  LF_INLINE const int64_t* strides() const { return _strides; }
  /// The number of elements.
  LF_INLINE int64_t size() const {
    int64_t product = 1;
    for (int axis = 0; axis < _rank; ++axis) product = _times(product, _shape[axis]);
    return product;
  }

 private:
  // Wraps: the call that takes the view reports an overflow.
  LF_INLINE static int64_t _times(int64_t a, int64_t b) {
    using detail::uint64_t;
    return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  }
  LF_INLINE void _make_row_major() {
    int64_t stride = 1;
    for (int axis = _rank - 1; axis >= 0; --axis) {
      _strides[axis] = stride;
      stride = _times(stride, _shape[axis]);
    }
  }

  T* _data;
  int _rank;
  int64_t _shape[Capacity] = {};
  int64_t _strides[Capacity] = {};
};

template <class T, detail::integer Size>
LF_DETAIL_GUIDE view(T*, Size) -> view<T, 1>;
template <class T, decltype(sizeof(int)) Rank>
LF_DETAIL_GUIDE view(T*, const detail::any_integer (&)[Rank]) -> view<T, int{Rank}>;
template <class T, decltype(sizeof(int)) Rank, decltype(sizeof(int)) Strides>
LF_DETAIL_GUIDE view(T*, const detail::any_integer (&)[Rank],
                     const detail::any_integer (&)[Strides]) -> view<T, int{Rank}>;

}  // namespace lanefold
