// A subject of the property tests is one call of one operator on one type, with its types erased,
// so that the code that makes shapes and checks results is compiled once.
#pragma once

#include <functional>
#include <string>

#include "support/data.hpp"
#include "support/model.hpp"
#include "support/test.hpp"

namespace test {

using extents = std::vector<std::int64_t>;

/// The arguments of a call, in the executor's memory.
struct arguments {
  struct array {
    void* data;
    extents shape;
    extents strides;

    template <class T, int Capacity>
    lf::view<T, Capacity> as() const {
      return {static_cast<T*>(data), shape, strides};
    }
  };

  array values;
  /// The mask of a `where`, or the second half of a `zip`.
  array partner;
  array output;
  extents axes;
  const std::int64_t* offsets;
  /// Whether to call `reduce`, where the output has one element.
  bool waits;
};

enum class call { whole, axes, segments };
enum class input { plain, masked, zipped };

struct element {
  std::size_t size;
  bytes (*make)(std::int64_t count, flavour kind, std::uint64_t seed);
};

struct subject_model {
  std::string name;
  element value;
  /// Of size 0 if there is none.
  element partner;
  std::size_t result_size;
  bool follows_layout;
  /// Writes the result of `count` contiguous values.
  std::function<void(const void* values, const void* partner, std::int64_t count, void* result)>
      expect;
  testing::AssertionResult (*compare)(const void* actual, const void* expected, std::int64_t count);
};

template <class Executor>
struct subject : subject_model {
  std::function<void(const Executor&, const arguments&)> run;
};

template <class Result>
testing::AssertionResult compare_results(const void* actual, const void* expected,
                                         std::int64_t count) {
  const auto* a = static_cast<const Result*>(actual);
  const auto* b = static_cast<const Result*>(expected);
  for (std::int64_t i = 0; i < count; ++i) {
    if (!equal_bits(a[i], b[i])) return same_bits(a[i], b[i]) << " in slot " << i;
  }
  return testing::AssertionSuccess();
}

template <class T, input Input, class Op>
auto expected_of(const Op& op, const void* values, const void* partner, std::int64_t count) {
  const sequence<T> first{
      static_cast<const stored_t<T>*>(values), count,
      Input == input::masked ? static_cast<const unsigned char*>(partner) : nullptr};
  if constexpr (Input == input::zipped) {
    const sequence<T> second{static_cast<const stored_t<T>*>(partner), count};
    std::vector<lf::pair<T, T>> pairs(count);
    for (std::int64_t i = 0; i < count; ++i) pairs[i] = {first[i], second[i]};
    return expected(op, sequence<lf::pair<T, T>>{pairs.data(), count});
  } else {
    return expected(op, first);
  }
}

template <class T, input Input, int Capacity>
auto input_of(const arguments& all) {
  const auto values = all.values.as<const T, Capacity>();
  if constexpr (Input == input::masked) {
    return lf::where(all.partner.as<const bool, Capacity>(), values);
  } else if constexpr (Input == input::zipped) {
    return lf::zip(values, all.partner.as<const T, Capacity>());
  } else {
    return values;
  }
}

template <class T, input Input, class Op>
subject_model model_of(const Op& op) {
  using result = decltype(expected_of<T, Input>(op, nullptr, nullptr, 0));
  const element value{sizeof(T), flavoured_bytes<T>};
  const element partners[] = {{0, nullptr}, {1, mask_bytes}, value};
  return {testing::internal::GetTypeName<Op>() + " of " + testing::internal::GetTypeName<T>(),
          value,
          partners[static_cast<int>(Input)],
          sizeof(result),
          follows_layout<Op>,
          [op](const void* values, const void* partner, std::int64_t count, void* out) {
            new (out) result(expected_of<T, Input>(op, values, partner, count));
          },
          compare_results<result>};
}

template <call Call, class T, input Input, class Executor, class Op>
subject<Executor> subject_of(const Op& described) {
  using result = decltype(expected_of<T, Input>(described, nullptr, nullptr, 0));
  const auto run = [op = operator_of(described)](const Executor& executor, const arguments& all) {
    constexpr int capacity = Call == call::axes ? lf::max_rank : 1;
    const auto from = input_of<T, Input, capacity>(all);
    const auto to = all.output.as<result, capacity>();
    if constexpr (Call == call::segments) {
      lf::reduce_segments(executor, from, lf::view(all.offsets, to.size() + 1), op, to);
    } else if (all.waits) {
      const auto found = lf::reduce(executor, from, op);
      static_assert(std::is_same_v<decltype(found), const result>);
      copy_bytes(to.data(), &found, sizeof(found));
    } else if constexpr (Call == call::whole) {
      lf::reduce_into(executor, from, op, to);
    } else {
      lf::reduce_axes(executor, from, all.axes, op, to);
    }
  };
  return {model_of<T, Input>(described), run};
}

}  // namespace test
