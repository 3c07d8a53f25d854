#include <algorithm>
#include <atomic>
#include <bit>
#include <new>

#include <lanefold/core/axes_forests.hpp>
#include <lanefold/core/forest.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

/// The end, in each output's values, of some rows from row `offset`.
int64_t end_of_rows(int64_t offset, int64_t rows, int64_t row_values) {
  int64_t end = 0;
  if (__builtin_mul_overflow(checked_end(offset, rows), row_values, &end)) {
    refuse(rows, " rows of ", row_values, " values from row ", offset, " end past 2^63 - 1");
  }
  return end;
}

}  // namespace

forest_seam::forest_seam(const forest_rules& rules, int64_t begin, int64_t middle, int64_t end,
                         std::span<void* const> left, std::span<void* const> right) {
  if (left.empty() || right.empty()) return;
  const auto take = [&](bool is_later) {
    chain.append(is_later ? right[from_right++] : left[left.size() - ++from_left], is_later);
  };
  if (rules.is_one_state) {
    take(false);
    take(true);
    return;
  }
  const int height = height_around(middle, begin, end);
  if (trailing_zeros(static_cast<uint64_t>(middle)) >= height) return;
  // It grows from the subtree that ends at `middle`. A left child takes its sibling from the right.
  take(false);
  int level = trailing_zeros(static_cast<uint64_t>(middle));
  for (; level < height; ++level) take(((middle - 1) >> level & 1) == 0);
}

state_chain chain_to_root(std::span<void* const> subtrees) {
  state_chain chain;
  for (std::size_t k = subtrees.size(); k-- > 0;) chain.append(subtrees[k], false);
  return chain;
}

int first_reduced_axis(std::span<const int64_t> axes, int rank) {
  if (axes.empty()) refuse("axes is empty, and chunks or ranks are joined along a reduced axis");
  return std::countr_zero(checked_axes(axes, rank).to_ulong());
}

struct axes_forests::block {
  std::shared_ptr<void> memory;
  /// A copy's work on it may be in another queue, so then it is never reused.
  std::atomic<bool> has_been_shared = false;

  explicit block(std::shared_ptr<void> owned) : memory(std::move(owned)) {}

  static std::vector<void*> arrays(std::span<const block_pointer> all) {
    std::vector<void*> found(all.size());
    std::ranges::transform(all, found.begin(), [](const auto& each) { return each->memory.get(); });
    return found;
  }
};

axes_forests::axes_forests(const forest_rules& rules, std::span<const int64_t> axes, int64_t offset)
    : _rules(rules), _axes(axes.begin(), axes.end()), _held{checked_end(offset, 0)} {
  if (axes.empty()) first_reduced_axis(axes, 0);
}

axes_forests::axes_forests(const axes_forests& other)
    : _rules(other._rules), _axes(other._axes), _held(other._held), _home(other._home) {
  for (const block_pointer& each : _held.subtrees) each->has_been_shared = true;
}

axes_forests& axes_forests::operator=(const axes_forests& other) {
  if (this == &other) return *this;
  axes_forests copy(other);
  _rules = copy._rules;
  _axes = std::move(copy._axes);
  _held = std::move(copy._held);
  _home = std::move(copy._home);
  _spare.clear();
  return *this;
}

axes_forests::~axes_forests() = default;

std::vector<void*> axes_forests::arrays() const { return block::arrays(_held.subtrees); }

std::size_t axes_forests::subtrees_in(int64_t first, int64_t end) const {
  const int64_t last = end_of_rows(first, end - first, row_values());
  return keys() != no_keys ? 1 : _rules.count(first * row_values(), last);
}

std::size_t axes_forests::_array_bytes(const contents& of) const {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(of.outputs, _rules.size, &bytes)) throw std::bad_alloc();
  return bytes;
}

axes_forests::block_pointer axes_forests::_new_block(const contents& of) {
  if (_spare.empty()) {
    return std::make_shared<block>(_home->allocate(greater<std::size_t>(_array_bytes(of), 1)));
  }
  block_pointer taken = std::move(_spare.back());
  _spare.pop_back();
  return taken;
}

bool axes_forests::is_at(const state_home& home) const {
  return _home && _home->device == home.device && _home->queue == home.queue;
}

void axes_forests::move_to(const home_pointer& home) {
  if (_home && _home->device != home->device) {
    const std::size_t bytes = _array_bytes(_held);
    const bool is_between_gpus =
        _home->device != state_home::host && home->device != state_home::host;
    packed_states on_host(is_between_gpus ? bytes : 0);
    std::vector<block_pointer> moved;
    for (void* const from : arrays()) {
      moved.push_back(std::make_shared<block>(home->allocate(greater<std::size_t>(bytes, 1))));
      void* const to = moved.back()->memory.get();
      _home->copy(is_between_gpus ? on_host.data() : to, from, bytes);
      home->copy(to, is_between_gpus ? on_host.data() : from, bytes);
    }
    _held.subtrees = std::move(moved);
    _spare.clear();
  } else if (_home && _home->queue != home->queue) {
    _home->wait();
  }
  _home = home;
}

void axes_forests::_require_like(const contents& other, const char* name) const {
  if (_held.shape.empty() || other.shape.empty()) return;
  const auto text = [&](std::vector<int64_t> shape, int64_t rows) {
    shape[first_reduced_axis(_axes, static_cast<int>(shape.size()))] = rows;
    return list_text(shape.data(), static_cast<int>(shape.size()));
  };
  if (other.shape != _held.shape) {
    refuse(name, " has shape ", text(other.shape, other.rows), ", and the values so far ",
           text(_held.shape, _held.rows), "; only the first reduced axis may differ");
  }
  if (other.keys != _held.keys) {
    const auto count = [](int64_t keys) { return keys == no_keys ? "no" : std::to_string(keys); };
    refuse(name, " has ", count(other.keys), " keys, and the values so far have ",
           count(_held.keys));
  }
}

axes_forests::contents axes_forests::_next(std::span<const int64_t> shape, int64_t keys) const {
  const auto rank = static_cast<int>(shape.size());
  const int along = first_reduced_axis(_axes, rank);
  if (keys != no_keys && (_axes.size() != 1 || !_rules.is_one_state)) {
    refuse("keys over chunks or ranks need one axis, and an order-free operator");
  }
  contents next{_held.offset + _held.rows, shape[along], keys, 1, 1, {shape.begin(), shape.end()}};
  next.shape[along] = 0;
  _require_like(next, "the chunk");
  next.outputs = size_of(roots(*this, shape, keys).states);
  const axis_set reduced = checked_axes(_axes, rank);
  for (int k = along + 1; k < rank; ++k) next.row_values *= reduced[k] ? shape[k] : 1;
  return next;
}

void axes_forests::expect(std::span<const int64_t> shape, int64_t keys) {
  contents none = _next(shape, keys);
  none.rows = 0;
  if (_held.shape.empty()) _held = std::move(none);
}

void axes_forests::add(const home_pointer& home, std::span<const int64_t> shape, int64_t keys,
                       const slice_reducer& slice) {
  contents next = _next(shape, keys);
  const int64_t end = end_of_rows(next.offset, next.rows, next.row_values);
  move_to(home);
  roots made(*this, shape, keys);
  made.states.element_size = _rules.size;
  const int64_t begin = next.offset * next.row_values;
  for (int64_t at = begin; at < end || (keys != no_keys && next.subtrees.empty());) {
    const int64_t count = _rules.is_one_state ? end - at : int64_t{1} << subtree_height(at, end);
    made.states.data = next.subtrees.emplace_back(_new_block(next))->memory.get();
    slice.reduce({_axes, at - begin, count}, at, made.states);
    home->mark_use();
    at += count;
  }
  if (_held.rows != 0 || !_held.subtrees.empty()) return _take(next, false);
  _held = std::move(next);
}

void axes_forests::merge(const axes_forests& other) {
  const int rank = static_cast<int>(greater(shape().size(), other.shape().size()));
  if (shape().size() == other.shape().size() || shape().empty() || other.shape().empty()) {
    const bool is_alike = rank == 0 ? std::ranges::is_permutation(_axes, other._axes)
                                    : checked_axes(_axes, rank) == checked_axes(other._axes, rank);
    if (!is_alike) refuse("other reduces other axes");
  }
  _require_like(other._held, "other");
  const int64_t end = offset() + rows(), other_end = other.offset() + other.rows();
  if (other.offset() != end && other_end != offset() && !_rules.merges_anywhere) {
    refuse("other has rows [", other.offset(), ", ", other_end, "), which are not neighbours of [",
           offset(), ", ", end, ")");
  }
  axes_forests theirs(other);
  if (_home) {
    theirs.move_to(_home);
  } else {
    _home = theirs._home;
  }
  _take(theirs._held, other.offset() != end && other_end == offset());
}

void axes_forests::_take(const contents& next, bool comes_first) {
  const contents &left = comes_first ? next : _held, &right = comes_first ? _held : next;
  contents both = _held.shape.empty() ? next : _held;
  both.offset = lesser(left.offset, right.offset);
  both.rows = checked_end(left.rows, right.rows);
  const int64_t end = end_of_rows(both.offset, both.rows, both.row_values);
  const int64_t begin = both.offset * both.row_values;
  const forest_seam seam(_rules, begin, begin + left.rows * both.row_values, end,
                         block::arrays(left.subtrees), block::arrays(right.subtrees));

  const auto first_joined = left.subtrees.end() - static_cast<std::ptrdiff_t>(seam.from_left);
  const auto after_joined = right.subtrees.begin() + static_cast<std::ptrdiff_t>(seam.from_right);
  both.subtrees.assign(left.subtrees.begin(), first_joined);
  auto first_spare = right.subtrees.begin();
  if (seam.chain.count != 0) {
    // A new slice's first array can take the joined states: a failure then spoils none of these.
    const bool in_place = !comes_first && !(*first_spare)->has_been_shared;
    both.subtrees.push_back(in_place ? *first_spare++ : _new_block(both));
    _home->join(seam.chain, both.outputs, both.subtrees.back()->memory.get());
  }
  both.subtrees.insert(both.subtrees.end(), after_joined, right.subtrees.end());

  _spare.reserve(_spare.size() + seam.chain.count);
  const auto is_own = [](const block_pointer& each) { return !each->has_been_shared; };
  std::copy_if(first_joined, left.subtrees.end(), std::back_inserter(_spare), is_own);
  std::copy_if(first_spare, after_joined, std::back_inserter(_spare), is_own);
  _held = std::move(both);
}

void* axes_forests::keep_only_roots(int64_t rows) {
  std::vector<block_pointer>& subtrees = _held.subtrees;
  const bool has_values = subtrees_in(0, rows) != 0;
  if (has_values && subtrees.empty()) subtrees.push_back(_new_block(_held));
  if (has_values) _spare.insert(_spare.end(), subtrees.begin() + 1, subtrees.end());
  subtrees.resize(has_values ? 1 : 0);
  _held.offset = 0;
  _held.rows = rows;
  return has_values ? subtrees[0]->memory.get() : nullptr;
}

axes_forests::roots::roots(const axes_forests& all, std::span<const int64_t> shape, int64_t keys)
    : states{"states", nullptr, 0, 1, static_cast<int>(shape.size()), _shape, _strides},
      cut{keys == no_keys ? std::span(all._axes) : std::span<const int64_t>(), &_chain} {
  if (shape.empty()) refuse("no chunk has been added, so the result has no shape");
  const axis_set reduced = checked_axes(all._axes, states.rank);
  int64_t stride = 1;
  for (int k = states.rank - 1; k >= 0; --k) {
    _shape[k] = !reduced[k] ? shape[k] : keys == no_keys ? 1 : keys;
    _strides[k] = stride;
    if (__builtin_mul_overflow(stride, greater<int64_t>(_shape[k], 1), &stride))
      throw std::bad_alloc();
  }
}

axes_forests::roots::roots(const axes_forests& all) : roots(all, all.shape(), all.keys()) {
  if (all.offset() != 0) {
    refuse("offset is ", all.offset(), ", and a result needs the rows from 0: merge those first");
  }
  _chain = chain_to_root(all.arrays());
}

}  // namespace lanefold::detail
