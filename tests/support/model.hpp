// What each operator must give, types included. Where the documentation defines the value, it is
// computed here in plain arithmetic; elsewhere it is the tree over the operator's public members.
#pragma once

#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <tuple>

#include <lanefold/operators.hpp>

#include "support/big_sum.hpp"
#include "support/buffer.hpp"
#include "support/reference.hpp"

namespace test {

namespace lf = lanefold;

/// Values in host memory, and their mask if they have one.
template <class T>
struct sequence {
  const stored_t<T>* values;
  std::int64_t size;
  const unsigned char* mask = nullptr;

  T operator[](std::int64_t i) const { return static_cast<T>(values[i]); }
  bool keeps(std::int64_t i) const { return mask == nullptr || mask[i] != 0; }
  /// Calls `visit(value, index)` for the values that are kept, in order.
  template <class Visit>
  void each(const Visit& visit) const {
    for (std::int64_t i = 0; i < size; ++i) {
      if (keeps(i)) visit((*this)[i], i);
    }
  }
};

template <class Op, class... Builtins>
concept is = (std::same_as<const Op, const Builtins> || ...);

namespace model {

template <class T>
concept half = is<T, lf::float16, lf::bfloat16>;
template <class T>
concept complex = is<T, lf::complex<float>, lf::complex<double>>;

template <class T>
using sum_type = std::conditional_t<
    std::integral<T>,
    std::conditional_t<std::is_signed_v<T> || is<T, bool>, std::int64_t, std::uint64_t>,
    std::conditional_t<half<T>, float, T>>;

template <class T>
bool has_nan(T x) {
  if constexpr (complex<T>) {
    return std::isnan(x.re) || std::isnan(x.im);
  } else {
    return std::isnan(static_cast<double>(x));
  }
}

/// `x`, or the canonical NaN.
template <class T>
T tidy(T x) {
  if constexpr (complex<T>) {
    return {tidy(x.re), tidy(x.im)};
  } else if constexpr (std::integral<T>) {
    return x;
  } else {
    return has_nan(x) ? T(std::numeric_limits<float>::quiet_NaN()) : x;
  }
}

template <class A>
A plus(A a, A b) {
  if constexpr (std::integral<A>) {
    return static_cast<A>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else {
    return a + b;
  }
}

template <class A>
A times(A a, A b) {
  if constexpr (complex<A>) {
    return {times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re)};
  } else if constexpr (std::integral<A>) {
    return static_cast<A>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  } else {
    const volatile A rounded = a * b;
    return rounded;
  }
}

template <class A>
struct binary {
  A (*combine)(A, A);
  A lift(A x, std::int64_t /*index*/) const { return x; }
};

/// The tree of `combine` over `term(value)`.
template <class A, class T, class Term>
A tree(const sequence<T>& all, const Term& term, A (*combine)(A, A), A nothing) {
  const auto value = [&](std::int64_t i) { return static_cast<A>(term(all[i])); };
  const auto keep = [&](std::int64_t i) { return all.keeps(i); };
  return subtree(binary<A>{combine}, value, keep, 0, all.size).value_or(nothing);
}

template <class A, class T, class Term = std::identity>
A sum(const sequence<T>& all, const Term& term = {}) {
  return tidy(plus(tree<A>(all, term, plus<A>, A(0)), A(0)));
}

template <class T, class A = sum_type<T>>
A product(const sequence<T>& all) {
  const A total = tree<A>(all, std::identity{}, times<A>, A(1));
  return tidy(complex<A> ? plus(total, A(0)) : total);
}

template <class T, class A = sum_type<T>>
A dot(const sequence<lf::pair<T, T>>& all) {
  return sum<A>(all, [](lf::pair<T, T> x) {
    if constexpr (complex<T>) x.first.im = -x.first.im;
    return times<A>(x.first, x.second);
  });
}

template <class T, class A = sum_type<T>>
A sum_squares(const sequence<T>& all) {
  return sum<A>(all, [](T x) {
    if constexpr (complex<T>) {
      return A{times(x.re, x.re) + times(x.im, x.im), 0};
    } else {
      return times<A>(x, x);
    }
  });
}

template <class T, class A = sum_type<T>>
A exact_sum(const sequence<T>& all) {
  const auto total = [&](const auto& part) {
    big_sum exact;
    all.each([&](T x, std::int64_t /*index*/) { exact.add(part(x)); });
    return exact.rounded<lf::detail::real_t<A>>();
  };
  if constexpr (std::integral<T>) {
    return sum<A>(all);
  } else if constexpr (complex<T>) {
    return {total([](T z) { return z.re; }), total([](T z) { return z.im; })};
  } else {
    return total(std::identity{});
  }
}

/// With `signed_zeros`, -0 is below +0.
template <class T>
lf::indexed<T> extreme(const sequence<T>& all, bool greatest, bool signed_zeros) {
  lf::indexed<T> best{{}, -1};
  if constexpr (std::integral<T>) {
    best.value = greatest ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
  } else {
    best.value = static_cast<T>(greatest ? -HUGE_VAL : HUGE_VAL);
  }
  const auto negative = [](T x) { return std::signbit(static_cast<double>(x)); };
  const auto below = [&](T a, T b) {
    return a < b || (signed_zeros && negative(a) && !negative(b));
  };
  all.each([&](T x, std::int64_t i) {
    const bool better = has_nan(x) || (greatest ? below(best.value, x) : below(x, best.value));
    if (best.index < 0 || (better && !has_nan(best.value))) best = {tidy(x), i};
  });
  return best;
}

template <class T>
T max_abs(const sequence<T>& all) {
  if constexpr (std::integral<T>) {
    std::uint64_t best = 0;
    all.each([&](T x, std::int64_t /*index*/) {
      const auto bits = static_cast<std::uint64_t>(sum_type<T>{x});
      best = std::max(best, static_cast<double>(x) < 0 ? 0 - bits : bits);
    });
    return static_cast<T>(best);
  } else {
    double best = 0;
    all.each([&](T x, std::int64_t /*index*/) {
      if (has_nan(x) || std::abs(double{x}) > best) best = std::abs(double{x});
    });
    return tidy(static_cast<T>(best));
  }
}

template <class T, class Predicate>
std::int64_t count(const sequence<T>& all, const Predicate& holds) {
  std::int64_t found = 0;
  all.each([&](T x, std::int64_t /*index*/) { found += holds(x) ? 1 : 0; });
  return found;
}

template <class T>
T end(const sequence<T>& all, bool last) {
  std::optional<T> found;
  all.each([&](T x, std::int64_t /*index*/) {
    if (last || !found) found = tidy(x);
  });
  return found.value_or(std::integral<T> ? T(0) : T(std::numeric_limits<float>::quiet_NaN()));
}

}  // namespace model

/// `lf::fuse` and `lf::skip_nan`, in forms that `expected` can take apart.
template <class... Ops>
struct fusing {
  explicit fusing(Ops... ops) : parts(ops...) {}
  std::tuple<Ops...> parts;
};
template <class Op>
struct skipping {
  explicit skipping(Op op) : inner(op) {}
  Op inner;
};

template <class Op>
Op operator_of(const Op& op) {
  return op;
}
template <class Op>
auto operator_of(const skipping<Op>& op) {
  return lf::skip_nan(operator_of(op.inner));
}
template <class... Ops>
auto operator_of(const fusing<Ops...>& op) {
  return std::apply([](auto... each) { return lf::fuse(operator_of(each)...); }, op.parts);
}

template <class Op, class T>
auto expected(const Op& op, const sequence<T>& all) {
  using namespace model;
  [[maybe_unused]] const auto is_zero = [](auto x) { return x == decltype(x)(0); };
  // clang-format off
  if constexpr (is<Op, decltype(lf::sum)>) return model::sum<sum_type<T>>(all);
  else if constexpr (is<Op, decltype(lf::sum_as<double>)>) return model::sum<double>(all);
  else if constexpr (is<Op, decltype(lf::prod)>) return product(all);
  else if constexpr (is<Op, decltype(lf::dot)>) return model::dot(all);
  else if constexpr (is<Op, decltype(lf::sum_squares)>) return model::sum_squares(all);
  else if constexpr (is<Op, decltype(lf::exact_sum)>) return model::exact_sum(all);
  else if constexpr (is<Op, decltype(lf::min)>) return extreme(all, false, true).value;
  else if constexpr (is<Op, decltype(lf::max)>) return extreme(all, true, true).value;
  else if constexpr (is<Op, decltype(lf::minmax)>) return lf::bounds<T>{extreme(all, false, true).value, extreme(all, true, true).value};
  else if constexpr (is<Op, decltype(lf::argmin)>) return extreme(all, false, false);
  else if constexpr (is<Op, decltype(lf::argmax)>) return extreme(all, true, false);
  else if constexpr (is<Op, decltype(lf::max_abs)>) return model::max_abs(all);
  else if constexpr (is<Op, decltype(lf::first)>) return model::end(all, false);
  else if constexpr (is<Op, decltype(lf::last)>) return model::end(all, true);
  else if constexpr (is<Op, decltype(lf::count)>) return model::count(all, [](T /*x*/) { return true; });
  else if constexpr (is<Op, decltype(lf::count_nonzero)>) return model::count(all, std::not_fn(is_zero));
  else if constexpr (is<Op, decltype(lf::any)>) return model::count(all, std::not_fn(is_zero)) != 0;
  else if constexpr (is<Op, decltype(lf::all)>) return model::count(all, is_zero) == 0;
  else if constexpr (is<Op, decltype(lf::bit_and)>) return tree<T>(all, std::identity{}, [](T a, T b) { return T(a & b); }, T(-1));
  else if constexpr (is<Op, decltype(lf::bit_or)>) return tree<T>(all, std::identity{}, [](T a, T b) { return T(a | b); }, T(0));
  else if constexpr (is<Op, decltype(lf::bit_xor)>) return tree<T>(all, std::identity{}, [](T a, T b) { return T(a ^ b); }, T(0));
  else return reference(op, all.size, [&](std::int64_t i) { return all[i]; }, [&](std::int64_t i) { return all.keeps(i); });
  // clang-format on
}

template <class Op, class T>
auto expected(const skipping<Op>& op, const sequence<T>& all) {
  std::vector<unsigned char> mask(all.size);
  all.each([&](T x, std::int64_t i) { mask[i] = !model::has_nan(x); });
  if constexpr (is<Op, decltype(lf::min), decltype(lf::max)> && !std::integral<T>) {
    if (std::ranges::count(mask, 1) == 0) return T(std::numeric_limits<float>::quiet_NaN());
  }
  return expected(op.inner, sequence<T>{all.values, all.size, mask.data()});
}

/// Each part has the bits that it has alone.
template <class... Ops, class T>
auto expected(const fusing<Ops...>& op, const sequence<T>& all) {
  return std::apply(
      [&](auto... each) {
        return lf::tuple<decltype(expected(each, all))...>{expected(each, all)...};
      },
      op.parts);
}

/// Whether several axes are taken by their strides: so for built-ins without positions.
template <class Op>
inline constexpr bool follows_layout =
    is<Op, decltype(lf::sum), decltype(lf::sum_as<double>), decltype(lf::prod), decltype(lf::dot),
       decltype(lf::sum_squares), decltype(lf::exact_sum), decltype(lf::min), decltype(lf::max),
       decltype(lf::minmax), decltype(lf::max_abs), decltype(lf::any), decltype(lf::all),
       decltype(lf::count_nonzero), decltype(lf::bit_and), decltype(lf::bit_or),
       decltype(lf::bit_xor), decltype(lf::mean), decltype(lf::variance), decltype(lf::stddev),
       decltype(lf::norm2), decltype(lf::logsumexp), decltype(lf::norm1), decltype(lf::norm_inf),
       decltype(lf::exact_dot), decltype(lf::exact_mean), decltype(lf::count),
       decltype(lf::covariance), decltype(lf::correlation)>;
template <class Op>
inline constexpr bool follows_layout<lf::detail::weighted_op<Op>> = follows_layout<Op>;
template <class Op>
inline constexpr bool follows_layout<skipping<Op>> = follows_layout<Op>;
template <class... Ops>
inline constexpr bool follows_layout<fusing<Ops...>> = (follows_layout<Ops> && ...);

}  // namespace test
