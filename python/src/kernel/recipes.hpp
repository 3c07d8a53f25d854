// The rows of the table of operators, as recipes. The CPU's parts and the kernels that NVRTC
// compiles are both made from these, so they give the same bits.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/operators.hpp>

namespace lanefold::detail::python {

namespace trait {
#define LF_DETAIL_NUMBER(name) name##_bit,
enum { LF_DETAIL_OPERATOR_TRAITS(LF_DETAIL_NUMBER) };
#undef LF_DETAIL_NUMBER
#define LF_DETAIL_MASK(name) inline constexpr unsigned name = 1U << name##_bit;
LF_DETAIL_OPERATOR_TRAITS(LF_DETAIL_MASK)
#undef LF_DETAIL_MASK
}  // namespace trait

#define LF_DETAIL_NAME(name, op, traits, summary, example) name,
enum class row { LF_DETAIL_OPERATOR_TABLE(LF_DETAIL_NAME) _end };
#undef LF_DETAIL_NAME
inline constexpr int row_count = static_cast<int>(row::_end);

LF_INLINE constexpr unsigned traits_of(row number) {
  using namespace trait;
#define LF_DETAIL_TRAITS(name, op, traits, summary, example) traits,
  constexpr unsigned all[] = {LF_DETAIL_OPERATOR_TABLE(LF_DETAIL_TRAITS)};
#undef LF_DETAIL_TRAITS
  return all[static_cast<int>(number)];
}

LF_INLINE constexpr bool has_trait(row number, unsigned any_of) {
  return (traits_of(number) & any_of) != 0;
}

/// Whether a row's operator takes values `T`.
template <class T>
LF_INLINE constexpr bool accepts(row number) {
  if (has_trait(number, trait::of_halves) && !half_type<T> && !same<T, float>) return false;
  const unsigned refusals = complex_number<T> ? trait::real_only | trait::integers_only
                            : floating<T>     ? trait::integers_only
                                              : trait::inexact_only;
  return !has_trait(number, refusals);
}

/// What a call gives its operator beside the values.
struct settings {
  double correction;
  /// The bytes of the init, in the result's type.
  array<uint64_t, 2> init;
  bool has_init;
  /// For an operator that counts: a result of fewer values is `fill`, in the output's type.
  int64_t min_count;
  array<uint64_t, 2> fill;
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

template <row Row>
LF_INLINE auto operator_in([[maybe_unused]] double correction) {
#define LF_DETAIL_OPERATOR(name, op, traits, summary, example) \
  if constexpr (Row == row::name) return op;
  LF_DETAIL_OPERATOR_TABLE(LF_DETAIL_OPERATOR)
#undef LF_DETAIL_OPERATOR
}

/// A recipe makes an operator from a call's correction. This one gives a position without its
/// value.
template <row Row, bool SkipNan = false, bool Weighted = false>
struct named {
  static constexpr bool takes_pairs = Weighted || has_trait(Row, trait::two_arrays);
  /// The type of the second of a pair whose first is a `T`.
  template <class T>
  using second = conditional_t<Weighted, real_t<T>, T>;
  /// What it reduces, for an array of `T`.
  template <class T>
  using value = conditional_t<takes_pairs, pair<T, second<T>>, T>;

  LF_INLINE static auto make(double correction) {
    if constexpr (SkipNan) {
      return skip_nan(named<Row, false, Weighted>::make(correction));
    } else if constexpr (Weighted && Row != row::count) {
      return weighted(operator_in<Row>(correction));
    } else if constexpr (has_trait(Row, trait::gives_position)) {
      return conclude(operator_in<Row>(correction), index_of{});
    } else {
      return operator_in<Row>(correction);
    }
  }
};

template <class Value, class Recipe>
using reducer_for = decltype(detail::bind<Value>(Recipe::make(0)));

/// A task whose correction and init are run-time matters, so that they multiply no code. If it
/// `Counts`, its state is a tuple whose second part is the number of its values.
template <class Value, class Recipe, class Init, bool Counts = false>
struct late_task {
  using reducer_type = reducer_for<Value, Recipe>;
  using state = typename reducer_type::state;
  using result = result_of<reducer_type>;
  static constexpr bool takes_init = requires { declared<reducer_type>().lift_init(Init{}); };

  settings given;
  /// Zeroed: `lift` and `combine` use no parameter of the operator; only `finish` does.
  reducer_type reducer;

  LF_INLINE result finish_without_init(const state& root) const {
    return detail::bind<Value>(Recipe::make(given.correction)).finish(root);
  }
  LF_INLINE result finish(const state& root) const {
    if constexpr (Counts) {
      if (root._1 < given.min_count) return _scalar<result>(given.fill);
    }
    if constexpr (takes_init) {
      return finish_without_init(given.has_init ? reducer.combine(_init(), root) : root);
    } else {
      return finish_without_init(root);
    }
  }
  LF_INLINE bool finishes_as_reducer() const {
    return !Counts && !given.has_init && given.correction == 0;
  }
  LF_INLINE result nothing() const {
    if constexpr (Counts) return _scalar<result>(given.fill);
    auto root = blank<state>();
    if constexpr (has<reducer_type, has_identity>) root = reducer.identity();
    if constexpr (takes_init) root = given.has_init ? _init() : root;
    return finish_without_init(root);
  }

 private:
  template <class T>
  LF_INLINE static T _scalar(const array<uint64_t, 2>& bytes) {
    return detail::bit_cast<array<T, sizeof(bytes) / sizeof(T)>>(bytes)[0];
  }
  LF_INLINE state _init() const { return reducer.lift_init(_scalar<Init>(given.init)); }
};

}  // namespace lanefold::detail::python
