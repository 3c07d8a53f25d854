// A call's operators on the CPU, put together at run time as one of the library's jobs:
//
//   a tile of each input -> passes (byte order, sign, cast) -> a user's function, if there is one
//                        -> for each part: a pass to its type -> its kernel
//
// The parts' states lie as those of a fuse do.
#pragma once

#include <atomic>
#include <vector>

#include <lanefold/core/byte_forest.hpp>

#include "cpu/map_loop.hpp"
#include "cpu/part.hpp"
#include "cpu/passes.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

/// The `threads` of every call.
inline std::atomic<int> thread_limit = 0;

class cpu_program final : public program {
 public:
  /// Its requests have so many masks of values to leave out, and maybe one of those to keep.
  cpu_program(int hiding_masks, bool has_where)
      : _hiding_masks(hiding_masks), _has_where(has_where) {}
  bool is_masked() const { return _hiding_masks > 0 || _has_where; }

  /// Adds an array of values, and says how its bytes become values of type `cast`.
  void add_input(element stored, bool byte_swapped, bool negated, bool conjugated, element cast);
  /// Has the inputs so far go through a loop that gives values `mapped`, which are then cast.
  void map_inputs(map_loop::code loop, element mapped, element cast);
  /// Adds a part over values of type `cast`, which are those of the last input, or of the last two
  /// if it takes pairs. Its result is rounded to `result`, and then stored as `output`.
  void add(std::unique_ptr<part> op, element cast, element result, element output);

  /// After all the parts: has part `k` count its values, for `min_count`.
  void add_counter(std::size_t k, bool skip_nan, bool weighted, element cast);

  int parts() const override { return _parts; }
  void execute(program_request& call) const override;

  // For slices of a longer sequence.
  state_rules rules() const;
  /// The type that each part takes, which decides its state.
  std::vector<element> value_types() const;
  /// Where each part's state starts in the program's, and then where that ends.
  std::vector<std::size_t> state_offsets() const;
  /// The bytes of each result, by the settings of `call`.
  std::vector<packed_states> finish(const byte_forest& all, const program_request& call) const;

 private:
  struct step {
    std::unique_ptr<part> op;
    /// Where its state lies in the program's.
    std::size_t offset;
    /// For its values, and for the seconds of its pairs.
    std::vector<pass> before[2];
    std::vector<pass> after;
    element result;
    element output;
    /// Whether the summary's one pass serves it.
    bool is_summarised;
    /// The step that has the number of its values: itself, or a counter.
    std::size_t counter = 0;
  };
  /// What a job's functions know of their request.
  struct context {
    const cpu_program& self;
    const program_request& call;
    /// Each init is of the type that its part takes.
    settings given[max_parts];
    /// Null where the call keeps the GIL.
    class signal_watch* watch = nullptr;

    context(const cpu_program& code, const program_request& request);
  };

  void _add_step(std::unique_ptr<part> op, element cast, element result, element output);
  /// Sets `_needs` and `_summary`, for the steps so far.
  void _plan_tiles();
  void _reduce(on_cpu::tile& shape, const on_cpu::operand* arrays, on_cpu::states out,
               const program_request& call) const;
  /// Turns the indices in a tile's states into the `places` of those values.
  void _place_indices(const on_cpu::tile& shape, on_cpu::operand places, on_cpu::states out) const;
  void _combine(on_cpu::states left, on_cpu::states right, int count) const;
  void _lift(const on_cpu::operand* arrays, const on_cpu::sheet_places& at, on_cpu::states out,
             const program_request& call) const;
  static on_cpu::sheet_steps _sheet_steps();
  /// Writes states as `keeper` has them, at `places` of an array of such.
  void _pack(on_cpu::states from, int count, int64_t distance, const cpu_program& keeper,
             std::byte* to, on_cpu::spacing places) const;
  void _unpack(const std::byte* from, int count, on_cpu::states to) const;
  /// Gives the results of part `k` that have too few values their `fill`.
  void _fill(std::size_t k, on_cpu::states roots, int count, const settings& given,
             std::byte* results) const;
  /// Writes results of step `k`.
  void _write(std::size_t k, on_cpu::states roots, int count, const layout& output,
              on_cpu::spacing places, const context& now) const;

  int _hiding_masks;
  bool _has_where;
  /// For each array of values. The first pass loads from a generator's addresses.
  std::vector<std::vector<pass>> _inputs;
  /// The types after those passes.
  std::vector<element> _casts;
  std::optional<map_loop> _map;
  std::vector<pass> _after_map;
  /// The widest element that a pass or the map writes, but for a load. 0 if there is none.
  int _widest_pass = 0;
  /// The parts, and then any counters.
  std::vector<step> _steps;
  int _parts = 0;
  unsigned _properties = ~0U;
  on_cpu::demands _needs{};
  /// The leaves that `summary_kernel` serves, and the type of their values.
  summary_offsets _summary;
  element _summary_type{};
};

}  // namespace lanefold::detail::python
