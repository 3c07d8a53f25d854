#include "cpu/passes.hpp"

#include <cstring>

#include "kernel/recipes.hpp"

namespace lanefold::detail::python {
namespace {

using namespace on_cpu;

/// With `Wide`, it is compiled for each vector width and prefetches: that is for common casts.
template <class From, class F, bool Wide = false>
void each_value(tile& shape, operand from, void* to) {
  using To = decltype(F{}(declared<From>()));
  const int lines = from.pitch == shape.length ? 1 : shape.lines;
  const int length = shape.length * (shape.lines / lines);
  const auto loop = [&] {
    for (int l = 0; l < lines; ++l) {
      const stored<From> line = stored<From>(from).line(l);
      To* const out = static_cast<To*>(to) + int64_t{l} * length;
      const auto body = [=](int64_t i) { out[i] = F{}(line[i]); };
      if constexpr (Wide) {
        prefetching_loop<sizeof(From)>(shape, length, body);
      } else {
        for (int64_t i = 0; i < length; ++i) body(i);
      }
    }
  };
  if constexpr (Wide) {
    vectorised(loop);
  } else {
    baseline_clone(loop);
  }
}

template <class Half>
void widen(tile& shape, operand from, void* to) {
  widen_kernel({element_of<Half>(), shape, from, {static_cast<std::byte*>(to), 0, 0}});
}

struct swap_bytes {
  template <class T>
  T operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      return {(*this)(x.re), (*this)(x.im)};
    } else {
      const uint64_t swapped = __builtin_bswap64(bit_cast<bits_t<T>>(x));
      return bit_cast<T>(static_cast<bits_t<T>>(swapped >> (64 - 8 * sizeof(T))));
    }
  }
};

template <int Size>
struct load_at {
  array<std::byte, Size> operator()(int64_t address) const {
    return copy_from(reinterpret_cast<const array<std::byte, Size>*>(address));
  }
};

struct is_false {
  bool operator()(bool x) const { return !x; }
};

}  // namespace

pass cast_pass(element from, element to) {
  return with_type(from, [to]<class From>(type_tag<From>) {
    return with_type(to, []<class To>(type_tag<To>) -> pass {
      if constexpr (half_type<From> && same<To, float>) {
        return widen<From>;
      } else {
        constexpr bool common = same<To, bool> || (same<To, double> && !half_type<From>);
        return each_value<From, cast_to<To>, (common && real_number<From>)>;
      }
    });
  });
}

pass flip_pass(element type, bool negate, bool conjugate) {
  return with_type(type, [=]<class T>(type_tag<T>) -> pass {
    if constexpr (complex_number<T>) {
      if (conjugate)
        return negate ? each_value<T, flip<true, true>> : each_value<T, flip<false, true>>;
    }
    return each_value<T, flip<true, false>>;
  });
}

pass byte_swap_pass(element type) {
  return with_type(type, []<class T>(type_tag<T>) -> pass {
    if constexpr (complex_number<T>) {
      return each_value<T, swap_bytes>;
    } else {
      return each_value<bits_t<T>, swap_bytes>;
    }
  });
}

pass load_pass(element type) {
  return with_type(
      type, []<class T>(type_tag<T>) -> pass { return each_value<int64_t, load_at<sizeof(T)>>; });
}

void apply_to_value(pass loop, const void* value, element from, void* result, element to) {
  buffer<std::byte, max_element_bytes> before{}, after;
  std::memcpy(before.data(), value, bytes_of(from));
  apply_pass(loop, before.data(), 1, after.data());
  std::memcpy(result, after.data(), bytes_of(to));
}

pass not_pass() { return each_value<bool, is_false>; }

}  // namespace lanefold::detail::python
