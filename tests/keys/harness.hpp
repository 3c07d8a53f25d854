// Runs keys, and segments along an axis, on many layouts, and checks each output against its values
// reduced alone.
#pragma once

#include "support/shapes.hpp"

namespace test {

/// Keys are tried both as they come and through an index.
enum class buckets { keys, segments };

/// A problem whose one entry of `axes` is the call's axis. Segments have keys too, which rise.
struct keyed_problem : problem {
  std::vector<std::int32_t> keys;

  std::int64_t axis() const { return (axes[0] + std::ssize(shape)) % std::ssize(shape); }
  std::int64_t count() const { return output_shape[axis()]; }
};

/// The result of the values at some places of a sequence.
template <buckets Kind, class T, class Op>
auto bucket_result(const Op& op, const sequence<T>& all, const extents& places) {
  std::vector<std::optional<lf::state_t<Op, T>>> lifted;
  for (const std::int64_t place : places) {
    const std::int64_t index = Kind == buckets::keys ? place : std::ssize(lifted);
    lifted.emplace_back();
    if (all.keeps(place)) lifted.back() = op.lift(all[place], index);
  }
  const auto tree = [&](const auto& self, std::size_t first,
                        std::size_t count) -> std::optional<lf::state_t<Op, T>> {
    if (count <= 1) return count == 0 ? std::nullopt : lifted[first];
    const std::size_t half = std::bit_floor(count - 1);
    const auto left = self(self, first, half), right = self(self, first + half, count - half);
    if (left && right) return op.combine(*left, *right);
    return left ? left : right;
  };
  const auto root = tree(tree, 0, lifted.size());
  return root ? op.finish(*root) : reference(op, std::vector<T>{});
}

/// A subject with its types erased; see support/subject.hpp.
struct keyed_model {
  std::string name;
  element value;
  bool is_masked;
  std::size_t result_size;
  std::function<void(const void* values, const unsigned char* mask, std::int64_t count,
                     const extents& places, void* result)>
      expect;
  decltype(subject_model::compare) compare;
};

/// A problem's arrays, and the results that a call must leave among untouched slots.
class keyed_trial {
 public:
  keyed_trial(const keyed_model& model, const keyed_problem& p)
      : keys(p.keys),
        offsets(p.offsets),
        _model(model),
        _values(p.shape, p.values, model.value.size),
        _mask(p.shape, p.partner, model.is_masked ? 1 : 0),
        _output(p.output_shape, p.output, model.result_size) {
    _values.hold(model.value.make(_values.slots, p.kind, p.seed));
    if (model.is_masked) _mask.hold(mask_bytes(_mask.slots, p.kind, ~p.seed));
    _output.hold(bytes(++_output.slots * model.result_size, unwritten_byte));
    given = {_values.view, _mask.view, _output.view, p.axes, nullptr, false};
    if (product_of(p.output_shape) != 0) _expect(p);
  }

  /// Also readies the output for another call.
  testing::AssertionResult output_is_right() const {
    const bytes actual = _output.memory.read();
    fill_bytes(_output.memory.data(), unwritten_byte, actual.size());
    if (_values.memory.read() != _values.host)
      return testing::AssertionFailure() << "the input changed";
    return _model.compare(actual.data(), _output.host.data(), _output.slots);
  }

  arguments given;
  buffer<std::int32_t> keys;
  buffer<std::int64_t> offsets;

 private:
  void _expect(const keyed_problem& p) {
    std::vector<extents> places(p.count());
    for (std::int64_t i = 0; i < std::ssize(p.keys); ++i) {
      if (p.keys[i] >= 0) places[p.keys[i]].push_back(i);
    }
    const extents along{p.axis()};
    extents kept(p.shape.size());
    std::iota(kept.begin(), kept.end(), 0);
    std::erase(kept, p.axis());
    const auto starts = [&](const operand& array) { return array.positions(kept, array.origin); };
    const extents of_values = starts(_values), of_mask = starts(_mask), of_output = starts(_output);
    const extents steps = _output.positions(along, 0);
    bytes values, mask;
    for (std::size_t s = 0; s < of_values.size(); ++s) {
      _values.gather(of_values[s], _values.positions(along, 0), values);
      _mask.gather(of_mask[s], _mask.positions(along, 0), mask);
      for (std::size_t k = 0; k < steps.size(); ++k) {
        _model.expect(values.data(), _model.is_masked ? mask.data() : nullptr, std::ssize(p.keys),
                      places[k], &_output.host[(of_output[s] + steps[k]) * _output.element_size]);
      }
    }
  }

  const keyed_model& _model;
  operand _values;
  operand _mask;
  operand _output;
};

/// Evenly spread, falling by a power law, or nearly all one; and sometimes with some dropped.
inline void draw_keys(problem_list& list, buckets kind, keyed_problem& p) {
  random& source = list.source;
  const std::int64_t skew = source.between(0, 2), favourite = source.between(0, p.count());
  const bool drops = source.one_in(3);
  p.keys.resize(p.shape[p.axis()]);
  for (std::int32_t& key : p.keys) {
    if (p.count() == 0 || (drops && source.one_in(9))) {
      key = source.one_in(2) ? -1 : INT32_MIN;
    } else if (skew == 0 || (skew == 2 && source.one_in(8))) {
      key = static_cast<std::int32_t>(source.between(0, p.count() - 1));
    } else {
      const std::int64_t beyond = skew == 1 ? list.any_scale(p.count()) : 0;
      key = static_cast<std::int32_t>((favourite + beyond) % p.count());
    }
  }
  if (kind == buckets::keys) return;
  std::ranges::sort(p.keys);
  for (std::int64_t k = 0; k <= p.count(); ++k) {
    p.offsets.push_back(std::ranges::lower_bound(p.keys, k) - p.keys.begin());
  }
}

/// Counts on both sides of where a sort takes another pass, lengths likewise for its tiles, rows of
/// each width that has its own path; and any rank and strides.
inline std::vector<keyed_problem> keyed_problems(problem_list list, buckets kind) {
  random& source = list.source;
  const auto add = [&](const extents& shape, std::int64_t axis, std::int64_t count) -> problem& {
    extents results = shape;
    results[(axis + shape.size()) % shape.size()] = count;
    return list.add(shape, {axis}, results);
  };
  for (const int length : {0, 1, 33, 4096, 4097}) add({length}, 0, list.any_scale(length + 3));
  for (const int count : {0, 1, 2, 256, 257}) add({source.between(1, 3000)}, 0, count);
  if (list.wants(1000)) add({5000}, 0, 65'537);
  if (list.wants(1000)) add({70'001 * machine_scale}, 0, 5).kind = flavour::ordinary;
  if (list.wants(1000)) add({9000 * machine_scale, 40}, 0, 7).kind = flavour::ordinary;
  if (list.wants(1000)) add({2, 60'000 * machine_scale}, 1, 3).kind = flavour::ordinary;
  if (list.wants(1000)) add({40, 5000}, 0, 12);
  add({0, 5}, 0, 3);
  add({0, 5}, 1, 3);
  for (const int width : {2, 3, 8, 17, 64, 100}) {
    const std::int64_t length = source.between(1, 20'000 / width);
    if (list.wants(2)) add({length, width}, 0, list.any_scale(length));
    if (list.wants(2)) add({width, length}, -1, list.any_scale(length));
  }
  for (int k = 0; k < 30; ++k) {
    if (!list.wants(3)) continue;
    extents shape(source.between(1, 4));
    for (std::int64_t room = 4000; std::int64_t& extent : shape)
      room /= extent = list.any_scale(room);
    list.shuffle(shape);
    const std::int64_t axis = source.between(0, std::ssize(shape) - 1);
    problem& added = add(shape, axis, list.any_scale(shape[axis] + 1));
    added.values = list.scattered(shape, true);
    added.partner = list.scattered(shape, true);
    added.output = list.scattered(added.output_shape, false);
  }

  std::vector<keyed_problem> all;
  for (const problem& each : list.all)
    draw_keys(list, kind, all.emplace_back(keyed_problem{each, {}}));
  return all;
}

template <class Executor>
void check_keyed(const Executor& executor, const keyed_model& model,
                 const std::vector<keyed_problem>& problems, buckets kind,
                 const std::function<void(const Executor&, const keyed_trial&, bool)>& run) {
  for (const keyed_problem& p : problems) {
#if defined(__SANITIZE_ADDRESS__)
    if (product_of(p.shape) > 70'000 && !std::is_same_v<Executor, lf::cpu>) continue;
#endif
    const keyed_trial attempt(model, p);
    vary(executor, p.seed, [&](const Executor& varied, const std::string& setting) {
      for (const bool indexed : {false, true}) {
        if (testing::Test::HasFailure() || (indexed && kind != buckets::keys)) return;
        run(varied, attempt, indexed);
        EXPECT_TRUE(attempt.output_is_right()) << model.name << "\n"
                                               << setting << (indexed ? ", an index\n" : "\n")
                                               << describe(p) << ", count " << p.count();
      }
    });
  }
}

/// Checks `op` over `T` on each executor; if thorough, at both wave sizes.
template <buckets Kind, class T, input Input = input::plain, effort Depth = effort::quick, class Op>
void check_buckets(const Op& op) {
  using result = lf::result_t<Op, T>;
  const keyed_model model{
      testing::internal::GetTypeName<Op>() + " of " + testing::internal::GetTypeName<T>(),
      {sizeof(T), flavoured_bytes<T>},
      Input == input::masked,
      sizeof(result),
      [op](const void* values, const unsigned char* mask, std::int64_t count, const extents& places,
           void* to) {
        const sequence<T> all{static_cast<const stored_t<T>*>(values), count, mask};
        const result found = bucket_result<Kind>(op, all, places);
        std::memcpy(to, &found, sizeof(found));
      },
      compare_results<result>};
  const auto problems = keyed_problems({Depth, model.name}, Kind);
  const auto on = [&]<class Executor>(const Executor& executor) {
    check_keyed<Executor>(
        executor, model, problems, Kind,
        [op](const Executor& varied, const keyed_trial& attempt, [[maybe_unused]] bool indexed) {
          const auto from = input_of<T, Input, lf::max_rank>(attempt.given);
          const auto to = attempt.given.output.as<result, lf::max_rank>();
          const lf::axis_options along{attempt.given.axes[0]};
          if constexpr (Kind == buckets::segments) {
            lf::reduce_segments(varied, from, attempt.offsets.view(), along, op, to);
          } else if (indexed) {
            const std::int64_t count = to.shape()[(along.axis + to.rank()) % to.rank()];
            const lf::key_index index(varied, attempt.keys.view(), count);
            lf::reduce_by_key(varied, from, index, along, op, to);
          } else {
            lf::reduce_by_key(varied, from, attempt.keys.view(), along, op, to);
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
