// The package's operators, by name. The CPU's parts and the kernels that NVRTC compiles are both
// made from these, so they give the same bits.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/operators.hpp>

namespace lanefold::detail::python {

// clang-format off
enum class name {
  sum, exact_sum, exact_half_sum, prod, min, max, argmin, argmax, any, all, count_nonzero,
  mean, var, std, norm, logsumexp,
};
// clang-format on

/// What a call gives its operator beside the values.
struct settings {
  double correction;
  /// The bytes of the init, in the result's type.
  array<uint64_t, 2> init;
  bool has_init;
};

/// NumPy's cast: `convert`, and from a complex number to a real one.
template <class To>
struct cast_to {
  static constexpr bool _total = true;
  template <class From>
  LF_INLINE To operator()(const From& x) const {
    if constexpr (same<To, bool>) {
      return is_nonzero{}(x);
    } else if constexpr (complex_number<From> && !complex_number<To>) {
      return convert<To>(x.re);
    } else {
      return convert<To>(x);
    }
  }
};

/// A tensor's lazy negation and conjugation.
template <bool Negate, bool Conjugate>
struct flip {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE T operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      return {Negate ? -x.re : x.re, Negate != Conjugate ? -x.im : x.im};
    } else if constexpr (!Negate || same<T, bool>) {
      return x;
    } else if constexpr (floating<T>) {
      return bit_cast<T>(static_cast<bits_t<T>>(bit_cast<bits_t<T>>(x) ^ format<T>::sign));
    } else {
      return static_cast<T>(0U - static_cast<bits_t<T>>(x));
    }
  }
};

struct index_of {
  template <class T>
  LF_INLINE int64_t operator()(const indexed<T>& found) const {
    return found.index;
  }
};

/// Finishes an exact sum as a float that rounds to a half type as the true sum does.
struct rounded_to_odd {
  static constexpr bool _sees_state = true;
  LF_INLINE float operator()(const fixed_point<float>& total) const { return total.rounded(true); }
};

template <name Name>
LF_INLINE auto operator_named([[maybe_unused]] double correction) {
  // clang-format off
  if constexpr (Name == name::sum) return sum;
  else if constexpr (Name == name::exact_sum) return exact_sum;
  else if constexpr (Name == name::exact_half_sum) return then(exact_sum, rounded_to_odd{});
  else if constexpr (Name == name::prod) return prod;
  else if constexpr (Name == name::min) return lanefold::min;
  else if constexpr (Name == name::max) return lanefold::max;
  else if constexpr (Name == name::argmin) return conclude(argmin, index_of{});
  else if constexpr (Name == name::argmax) return conclude(argmax, index_of{});
  else if constexpr (Name == name::any) return lanefold::any;
  else if constexpr (Name == name::all) return lanefold::all;
  else if constexpr (Name == name::count_nonzero) return count_nonzero;
  else if constexpr (Name == name::mean) return mean;
  else if constexpr (Name == name::var) return variance(correction);
  else if constexpr (Name == name::std) return stddev(correction);
  else if constexpr (Name == name::norm) return norm2;
  else return logsumexp;
  // clang-format on
}

/// A recipe makes an operator from a call's correction.
template <name Name, bool SkipNan>
struct named {
  LF_INLINE static auto make(double correction) {
    if constexpr (SkipNan) {
      return skip_nan(operator_named<Name>(correction));
    } else {
      return operator_named<Name>(correction);
    }
  }
};

template <class Value, class Recipe>
using reducer_for = decltype(detail::bind<Value>(Recipe::make(0)));

/// A task whose correction and init are run-time matters, so that they multiply no code.
template <class Value, class Recipe, class Init>
struct late_task {
  using reducer_type = reducer_for<Value, Recipe>;
  using state = typename reducer_type::state;
  using result = result_of<reducer_type>;
  static constexpr bool takes_init = requires { declared<reducer_type>().lift_init(Init{}); };

  settings given;
  /// It only builds the tree, which reads none of its bytes.
  reducer_type reducer;

  LF_INLINE result finish_without_init(const state& root) const {
    return detail::bind<Value>(Recipe::make(given.correction)).finish(root);
  }
  LF_INLINE result finish(const state& root) const {
    if constexpr (takes_init) {
      return finish_without_init(given.has_init ? reducer.combine(_init(), root) : root);
    } else {
      return finish_without_init(root);
    }
  }
  LF_INLINE result nothing() const {
    auto root = blank<state>();
    if constexpr (has<reducer_type, has_identity>) root = reducer.identity();
    if constexpr (takes_init) root = given.has_init ? _init() : root;
    return finish_without_init(root);
  }

 private:
  struct init_bytes {
    Init value[sizeof(settings::init) / sizeof(Init)];
  };
  LF_INLINE state _init() const {
    return reducer.lift_init(detail::bit_cast<init_bytes>(given.init).value[0]);
  }
};

}  // namespace lanefold::detail::python
