// The forests of many outputs. They all have one shape, so each subtree is an array with a state
// for every output, in row-major order. One compiled copy serves every operator. Host code only.
//
// Slices are joined along their first reduced axis, and a *row* is one place along it.
#pragma once

#include <memory>

#include <lanefold/core/byte_forest.hpp>
#include <lanefold/core/request.hpp>

namespace lanefold::detail {

/// The memory in which arrays of states lie, and an executor that works on them there.
class state_home {
 public:
  static constexpr int host = -1;
  /// A GPU's number, or `host`.
  const int device;
  /// The work of homes on one device runs in order if they have the same number here.
  const std::uint64_t queue;

  state_home(int on_device, std::uint64_t in_queue) : device(on_device), queue(in_queue) {}
  virtual ~state_home() = default;
  state_home(const state_home&) = delete;
  state_home& operator=(const state_home&) = delete;

  virtual std::shared_ptr<void> allocate(std::size_t bytes) const = 0;
  /// Writes the `count` states that a chain gives. `to` may be one of its arrays.
  virtual void join(const state_chain& chain, int64_t count, void* to) const = 0;

  // Only a GPU's does anything for these. The first two need no stream, which may be gone.
  /// Copies from the host's memory or to it, after the work so far, and waits.
  virtual void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) const {}
  virtual void wait() const {}
  /// Follows work on the states in this queue, so that `wait` and `copy` cover it.
  virtual void mark_use() const {}
};

/// Turns a slice's values into arrays of states.
class slice_reducer {
 public:
  /// Writes each output's state of the values that `cut` names, whose indices start at `origin`.
  /// By key it takes all the values, and `origin` is the number of the first row.
  virtual void reduce(const within_axes& cut, int64_t origin, const layout& states) const = 0;

 protected:
  ~slice_reducer() = default;
};

/// `slice_reducer` as a function object.
template <class Body>
struct reducing_with final : slice_reducer {
  Body body;

  explicit reducing_with(const Body& given) : body(given) {}
  void reduce(const within_axes& cut, int64_t origin, const layout& states) const override {
    body(cut, origin, states);
  }
};

/// Where the forests of [begin, middle) and [middle, end) meet, at most one new subtree arises. It
/// takes in the last `from_left` subtrees of the one, and the first `from_right` of the other.
struct forest_seam {
  std::size_t from_left = 0;
  std::size_t from_right = 0;
  state_chain chain;

  forest_seam(const forest_rules& rules, int64_t begin, int64_t middle, int64_t end,
              std::span<void* const> left, std::span<void* const> right);
};
/// From the subtrees of a range that starts at 0 to its root.
state_chain chain_to_root(std::span<void* const> subtrees);

/// A member that throws leaves its values as they were. Copies share their arrays.
class axes_forests {
 public:
  using home_pointer = std::shared_ptr<const state_home>;
  /// Stands for the count of keys where there are none.
  static constexpr int64_t no_keys = -1;

  /// `offset` is the number of the first row.
  axes_forests(const forest_rules& rules, std::span<const int64_t> axes, int64_t offset);
  axes_forests(const axes_forests& other);
  axes_forests& operator=(const axes_forests& other);
  ~axes_forests();

  /// Fixes the slices' shape and count of keys, as the first slice would.
  void expect(std::span<const int64_t> shape, int64_t keys);
  /// Appends a slice of this shape, and moves the states to `home`. With a count of `keys`, the one
  /// axis has so many outputs, and each has one state.
  void add(const home_pointer& home, std::span<const int64_t> shape, int64_t keys,
           const slice_reducer& slice);
  /// Takes in those on either side, or anywhere if the rules allow it. The states stay at home.
  void merge(const axes_forests& other);
  bool is_at(const state_home& home) const;
  void move_to(const home_pointer& home);
  /// Follows other work on the states in their home's queue.
  void mark_use() const { _home->mark_use(); }

  /// The input and the cut of a request for the results.
  class roots {
   public:
    /// The input, which has the outputs' shape and no memory.
    layout states;
    from_states cut;

    /// Refuses forests that have had no slice, or that do not start at row 0.
    explicit roots(const axes_forests& all);
    roots(const roots&) = delete;
    roots& operator=(const roots&) = delete;
    ~roots() = default;

   private:
    friend axes_forests;
    roots(const axes_forests& all, std::span<const int64_t> shape, int64_t keys);

    state_chain _chain;
    int64_t _shape[max_rank];
    int64_t _strides[max_rank];
  };

  const forest_rules& rules() const { return _rules; }
  std::span<const int64_t> axes() const { return _axes; }
  int64_t offset() const { return _held.offset; }
  int64_t rows() const { return _held.rows; }
  int64_t keys() const { return _held.keys; }
  /// The slices' shape with no rows. It is empty until a slice has come.
  std::span<const int64_t> shape() const { return _held.shape; }
  int64_t outputs() const { return _held.outputs; }
  /// The number of each output's values in a row.
  int64_t row_values() const { return _held.row_values; }
  /// The number of subtrees in rows [first, end). By key there is one even of no rows, so that a
  /// key with no values gets the state of nothing from the slice's own reducer.
  std::size_t subtrees_in(int64_t first, int64_t end) const;
  /// The arrays of the subtrees, from left to right.
  std::vector<void*> arrays() const;
  /// Makes them stand for `rows` rows from 0, of which only the roots are left. Returns the array
  /// that the caller fills with those. It is their first, and the others can still be read. So
  /// they must have no copy, and take no more slices.
  void* keep_only_roots(int64_t rows);

 private:
  struct block;
  using block_pointer = std::shared_ptr<block>;
  struct contents {
    int64_t offset;
    int64_t rows = 0;
    int64_t keys = no_keys;
    int64_t outputs = 0;
    int64_t row_values = 0;
    std::vector<int64_t> shape = {};
    std::vector<block_pointer> subtrees = {};
  };

  /// Those of a slice after these, with no subtrees yet.
  contents _next(std::span<const int64_t> shape, int64_t keys) const;
  std::size_t _array_bytes(const contents& of) const;
  block_pointer _new_block(const contents& of);
  void _require_like(const contents& other, const char* name) const;
  /// Takes in forests that are at home, and end where these start or start where these end.
  void _take(const contents& next, bool comes_first);

  forest_rules _rules;
  std::vector<int64_t> _axes;
  contents _held;
  home_pointer _home;
  /// Arrays that it has done with. Freeing one on a GPU would wait.
  std::vector<block_pointer> _spare;
};

/// The axis along which slices of so many dimensions are joined. Refuses bad `axes`, and none.
int first_reduced_axis(std::span<const int64_t> axes, int rank);
}  // namespace lanefold::detail
