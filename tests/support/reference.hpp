// The tree, by its definition.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include <lanefold/core/operator.hpp>

namespace test {

/// The state of `value(i)` for those i in [first, first + count) that `keep(i)`, if there are any.
template <class Op, class Value, class Keep>
auto subtree(const Op& op, const Value& value, const Keep& keep, std::int64_t first,
             std::int64_t count) -> std::optional<decltype(op.lift(value(first), first))> {
  if (count == 0 || (count == 1 && !keep(first))) return std::nullopt;
  if (count == 1) return op.lift(value(first), first);
  const auto half =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count - 1)));
  const auto left = subtree(op, value, keep, first, half);
  const auto right = subtree(op, value, keep, first + half, count - half);
  if (left && right) return op.combine(*left, *right);
  return left ? left : right;
}

/// What reducing `value(0)`, ..., `value(count - 1)` must give, less those that `keep` drops. With
/// nothing left, the operator needs an identity.
template <class Op, class Value, class Keep>
auto reference(const Op& op, std::int64_t count, const Value& value, const Keep& keep) {
  using T = std::remove_cvref_t<decltype(value(count))>;
  const auto root = subtree(op, value, keep, 0, count);
  if constexpr (requires { op.identity(); }) {
    if (!root) return op.finish(op.identity());
  } else if constexpr (lanefold::detail::has<decltype(lanefold::detail::bind<T>(op)),
                                             lanefold::detail::has_identity>) {
    if (!root) return op.finish(op.template identity<T>());
  }
  return op.finish(root.value());
}

template <class Op, class Value>
auto reference(const Op& op, std::int64_t count, const Value& value) {
  return reference(op, count, value, [](std::int64_t /*index*/) { return true; });
}

template <class Op, class T>
auto reference(const Op& op, const std::vector<T>& values) {
  return reference(op, std::ssize(values), [&](std::int64_t i) -> T { return values[i]; });
}

}  // namespace test
