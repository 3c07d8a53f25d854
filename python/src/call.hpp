// One call from Python: it reads and checks the arguments, and turns them into requests.
//
// What depends on types alone is decided in Python, once for each combination: the operation
// keeps those decisions, and this looks them up.
#pragma once

#include <functional>

#include "request.hpp"
#include "results.hpp"

namespace lanefold::detail::python {

/// Nothing is written until every argument has passed. _core.pyi describes the public members.
class call {
 public:
  nb::object operation;
  /// The same object.
  operation_base& facts;
  prepared_call* prepared = nullptr;
  nb::object inits = nb::none();
  double correction;
  int64_t min_count = 0;
  nb::tuple fills;
  axis_order order = axis_order::shared_strides;
  bool is_masked_array = false;
  int hiding_masks = 0;
  bool has_where = false;

  call(nb::object what, const nb::tuple& inputs, nb::handle dtype, nb::handle out,
       nb::handle initial, nb::handle where, nb::handle stream, double given_correction,
       nb::handle weights);
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  ~call() = default;

  const extents& shape() const { return _read.front(); }
  nb::list descriptions();

  nb::list over_axes(nb::handle axis, bool keepdims);
  nb::list over_segments(nb::handle offsets);
  nb::list over_segments_along(int axis, nb::handle offsets);
  nb::list over_keys(int axis, const nb::tuple& integers, int64_t count);
  nb::list over_prefixes(int64_t axis, bool reverse, bool exclusive);
  nb::list over_windows(int64_t axis, int64_t size, int64_t ahead);
  /// Fills `to` with what a program gives back for a cut of all the values. The other two are as in
  /// a `program_request`.
  void execute_returning(const program& code, const decltype(request::cut)& cut,
                         std::span<std::byte> to, const cpu_program* keeper = nullptr,
                         int64_t origin = 0) const;
  /// The same into an array of states.
  void execute_keeping(const program& code, const decltype(request::cut)& cut, const layout& states,
                       const cpu_program& keeper, int64_t origin) const;
  /// The cut of keys, or of the offsets and the places of an index. `steps` is room for two
  /// strides.
  decltype(request::cut) cut_of_keys(int axis, const nb::tuple& integers, int64_t* steps);

  // For results that come from other ranks.
  nb::list make_results(nb::handle shape);
  nb::list store_results(const nb::list& values);
  /// `write(arrays, is_rehearsal)` gives them.
  nb::list write_results(const std::function<void(std::span<const memory>, bool)>& write);

 private:
  class builder;

  void _read_values(const nb::tuple& inputs, nb::handle weights, nb::handle stream);
  void _read_masks(nb::handle where);
  void _prepare(nb::handle dtype);
  void _require_initial(const char* situation, bool is_empty) const;
  /// Reads the description of offsets, keys or places.
  const array_argument& _read_integers(nb::handle described);
  nb::list _over_buckets(const decltype(request::cut)& cut, int axis, int64_t buckets);
  /// Makes the results, calls `execute_programs(is_rehearsal)` once or twice, and delivers.
  template <class Run>
  nb::list _compute(const extents& shape, const Run& execute_programs, bool in_place = false);
  /// Writes the results; for segments, those from number `first` on.
  void _execute_programs(const decltype(request::cut)& cut, bool is_rehearsal,
                         int64_t first = 0) const;
  void _execute_on_converted_offsets(const memory& offsets, bool is_rehearsal) const;

  /// The values, the masks of those to leave out, `where`, and any offsets, keys or places.
  std::vector<array_argument> _read;
  std::size_t _values;
  results _results;
  std::uintptr_t _stream = 0;
};

/// Sets the settings of up to `max_parts` operators, from number `first` on. `inits` is None, or a
/// tuple that has bytes or None for each operator.
void read_settings(settings* to, double correction, nb::handle inits, std::size_t first);

}  // namespace lanefold::detail::python
