// Runs scans and windows on many layouts, and checks each output against its values reduced alone.
#pragma once

#include "support/shapes.hpp"

namespace test {

enum class verb { scan, exclusive_scan, windows };

/// A problem whose one entry of `axes` is the call's axis.
struct moving_problem : problem {
  bool reverse = false;
  bool in_place = false;
  std::int64_t window = 0;
  std::int64_t ahead = 0;
};

/// The tree by its definition, as `subtree` has it, but each run of 2^k is worked out only once.
template <class Op, class State>
class remembered_trees {
 public:
  remembered_trees(const Op& op, std::vector<std::optional<State>> lifted) : _op(op) {
    _size = std::ssize(lifted);
    _runs.resize(std::bit_width(lifted.size()));
    _runs[0].assign(lifted.begin(), lifted.end());
  }

  std::optional<State> of(std::int64_t first, std::int64_t count) {
    const auto bits = static_cast<std::uint64_t>(count);
    if (!std::has_single_bit(bits)) return count == 0 ? std::nullopt : _join(first, count);
    auto& level = _runs[std::countr_zero(bits)];
    level.resize(_size);
    if (!level[first]) level[first] = _join(first, count);
    return *level[first];
  }

 private:
  std::optional<State> _join(std::int64_t first, std::int64_t count) {
    const auto half =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count - 1)));
    const auto left = of(first, half), right = of(first + half, count - half);
    if (left && right) return _op.combine(*left, *right);
    return left ? left : right;
  }

  Op _op;
  std::int64_t _size;
  std::vector<std::vector<std::optional<std::optional<State>>>> _runs;
};

/// Writes the results of one sequence, in the order of its axis.
template <verb Verb, class T, class Op>
void expect_sequence(const Op& op, const sequence<T>& all, const moving_problem& p, void* results) {
  using state = lf::state_t<Op, T>;
  const auto place = [&](std::int64_t i) { return p.reverse ? all.size - 1 - i : i; };
  std::vector<std::optional<state>> lifted(all.size);
  all.each([&](T x, std::int64_t i) { lifted[place(i)] = op.lift(x, i); });
  remembered_trees<Op, state> trees(op, std::move(lifted));
  for (std::int64_t i = 0; i < all.size; ++i) {
    const std::int64_t past = i + p.ahead + (Verb == verb::exclusive_scan ? 0 : 1);
    const std::int64_t first =
        Verb == verb::windows ? std::max<std::int64_t>(past - p.window, 0) : 0;
    const auto root = trees.of(first, std::min(past, all.size) - first);
    const auto result = root ? op.finish(*root) : reference(op, std::vector<T>{});
    std::memcpy(static_cast<char*>(results) + place(i) * sizeof(result), &result, sizeof(result));
  }
}

/// A subject with its types erased; see support/subject.hpp.
struct moving_model {
  std::string name;
  element value;
  bool is_masked;
  std::size_t result_size;
  std::function<void(const void* values, const unsigned char* mask, std::int64_t count,
                     const moving_problem&, void* results)>
      expect;
  decltype(subject_model::compare) compare;
};

/// A problem's arrays, and the results that a call must leave among untouched slots.
class moving_trial {
 public:
  moving_trial(const moving_model& model, const moving_problem& p)
      : _model(model),
        _values(p.shape, p.values, model.value.size),
        _mask(p.shape, p.partner, model.is_masked ? 1 : 0),
        _output(p.shape, p.in_place ? p.values : p.output, model.result_size) {
    _values.hold(model.value.make(_values.slots, p.kind, p.seed));
    if (model.is_masked) _mask.hold(mask_bytes(_mask.slots, p.kind, ~p.seed));
    _before =
        p.in_place ? _values.host : bytes(++_output.slots * model.result_size, unwritten_byte);
    _output.hold(_before);
    given = {
        p.in_place ? _output.view : _values.view, _mask.view, _output.view, {}, nullptr, false};
    if (product_of(p.shape) != 0) _expect(p);
  }

  /// Also readies the output for another call.
  testing::AssertionResult output_is_right() const {
    const bytes actual = _output.memory.read();
    _output.memory.write(_before);
    if (_values.memory.read() != _values.host)
      return testing::AssertionFailure() << "the input changed";
    return _model.compare(actual.data(), _output.host.data(), _output.slots);
  }

  arguments given;

 private:
  void _expect(const moving_problem& p) {
    const auto rank = std::ssize(p.shape);
    const extents along{(p.axes[0] + rank) % rank};
    extents kept(rank);
    std::iota(kept.begin(), kept.end(), 0);
    std::erase(kept, along[0]);
    const auto starts = [&](const operand& array) { return array.positions(kept, array.origin); };
    const extents of_values = starts(_values), of_mask = starts(_mask), of_output = starts(_output);
    const extents steps = _output.positions(along, 0);
    const std::size_t size = _output.element_size;
    bytes values, mask, results(steps.size() * size);
    for (std::size_t k = 0; k < of_values.size(); ++k) {
      _values.gather(of_values[k], _values.positions(along, 0), values);
      _mask.gather(of_mask[k], _mask.positions(along, 0), mask);
      _model.expect(values.data(), _model.is_masked ? mask.data() : nullptr, std::ssize(steps), p,
                    results.data());
      for (std::size_t i = 0; i < steps.size(); ++i) {
        std::memcpy(&_output.host[(of_output[k] + steps[i]) * size], &results[i * size], size);
      }
    }
  }

  const moving_model& _model;
  operand _values;
  operand _mask;
  operand _output;
  bytes _before;
};

/// Lengths on both sides of where runs, tiles, chunks and blocks end; and any rank and strides.
inline std::vector<moving_problem> moving_problems(problem_list list, verb kind,
                                                   bool may_be_in_place) {
  random& source = list.source;
  const auto add = [&](const extents& shape, std::int64_t axis) -> problem& {
    return list.add(shape, {axis}, shape);
  };
  for (const int length : {0, 1, 2, 3, 8, 9, 31, 33, 256, 257, 1024, 1025, 4096, 4097, 13'001}) {
    add({length}, 0);
    if (length > 300 && !list.wants(3)) continue;
    const std::int64_t others = 1 + list.any_scale(20'000 / (length + 4));
    add({others, length}, -1);
    add({length, others}, 0);
  }
  for (const int columns : {2, 3, 16, 17, 33, 100}) {
    if (list.wants(3)) add({source.between(1, 40'000 / columns), columns}, 0);
  }
  // Rows that share a CPU's sheet or a GPU's wave, of which the last has fewer.
  for (const int length : {16, 17, 50, 64, 65, 130}) {
    if (kind != verb::windows && list.wants(2)) add({source.between(33, 90), length}, 1);
  }
  add({0, 5}, 1);
  if (list.wants(1000)) add({150'001 * machine_scale}, 0);
  if (list.wants(1000)) add({3000, 40 * machine_scale}, 0);
  // Too many blocks for a GPU's scratch, so each takes several rounds.
  if (kind == verb::scan && list.wants(1000)) add({12'000 * machine_scale, 17}, 0);
  for (int k = 0; k < 30; ++k) {
    if (!list.wants(3)) continue;
    extents shape(source.between(1, 4));
    for (std::int64_t room = 6000; std::int64_t& extent : shape)
      room /= extent = list.any_scale(room);
    list.shuffle(shape);
    problem& added = add(shape, source.between(-std::ssize(shape), std::ssize(shape) - 1));
    added.values = list.scattered(shape, true);
    added.partner = list.scattered(shape, true);
    added.output = list.scattered(shape, false);
  }

  std::vector<moving_problem> all;
  for (const problem& each : list.all) {
    moving_problem& p = all.emplace_back(moving_problem{each});
    if (kind == verb::windows) {
      p.window = list.any_scale(2 * p.shape[(p.axes[0] + p.shape.size()) % p.shape.size()] + 1);
      p.ahead = source.one_in(2) ? 0 : source.between(0, p.window - 1);
    } else {
      p.reverse = source.one_in(3);
      p.in_place = may_be_in_place && source.one_in(3);
      if (p.in_place) p.values = p.output;
    }
  }
  return all;
}

template <class Executor>
void check_moving(
    const Executor& executor, const moving_model& model,
    const std::vector<moving_problem>& problems,
    const std::function<void(const Executor&, const arguments&, const moving_problem&)>& run) {
  for (const moving_problem& p : problems) {
    const moving_trial attempt(model, p);
    vary(executor, p.seed, [&](const Executor& varied, const std::string& setting) {
      if (testing::Test::HasFailure()) return;
      run(varied, attempt.given, p);
      EXPECT_TRUE(attempt.output_is_right())
          << model.name << "\n"
          << setting << "\n"
          << describe(p) << (p.reverse ? ", reversed" : "") << (p.in_place ? ", in place" : "")
          << ", window " << p.window << ", ahead " << p.ahead;
    });
  }
}

/// Checks one verb of `op` over `T` on each executor; if thorough, at both wave sizes.
template <verb Verb, class T, input Input = input::plain, effort Depth = effort::quick, class Op>
void check_verb(const Op& op) {
  using result = lf::result_t<Op, T>;
  const moving_model model{
      testing::internal::GetTypeName<Op>() + " of " + testing::internal::GetTypeName<T>(),
      {sizeof(T), flavoured_bytes<T>},
      Input == input::masked,
      sizeof(result),
      [op](const void* values, const unsigned char* mask, std::int64_t count,
           const moving_problem& p, void* results) {
        expect_sequence<Verb>(op, sequence<T>{static_cast<const stored_t<T>*>(values), count, mask},
                              p, results);
      },
      compare_results<result>};
  const auto problems = moving_problems({Depth, model.name}, Verb, std::is_same_v<result, T>);
  const auto on = [&]<class Executor>(const Executor& executor) {
    check_moving<Executor>(
        executor, model, problems,
        [op](const Executor& varied, const arguments& all, const moving_problem& p) {
          const auto from = input_of<T, Input, lf::max_rank>(all);
          const auto to = all.output.as<result, lf::max_rank>();
          if constexpr (Verb == verb::scan) {
            lf::scan(varied, from, {.axis = p.axes[0], .reverse = p.reverse}, op, to);
          } else if constexpr (Verb == verb::exclusive_scan) {
            lf::exclusive_scan(varied, from, {.axis = p.axes[0], .reverse = p.reverse}, op, to);
          } else {
            lf::reduce_windows(varied, from,
                               {.size = p.window, .axis = p.axes[0], .ahead = p.ahead}, op, to);
          }
        });
  };
  if constexpr (Depth == effort::quick) {
    on_each_executor(on);
  } else {
#if !defined(LF_HAS_GPU)
    on(lf::cpu{});
#endif
    at_each_wave_size(on);
  }
}

}  // namespace test
