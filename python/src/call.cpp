#include "call.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "cpu/passes.hpp"
#include "gpu/driver.hpp"
#include "package.hpp"

namespace lanefold::detail::python {
namespace {

/// Drafts and converted offsets take at most this, plus a small share of the input. With the
/// library's scratch, a call then stays under 1% of its input plus 4 MiB.
constexpr int64_t spare_bytes = 256 << 10;
constexpr int64_t spare_share = 400;

/// Copies an element, in this machine's byte order or from it.
void copy_element(const void* from, const memory& array, void* to) {
  std::memcpy(to, from, bytes_of(array.type));
  if (array.byte_swapped)
    apply_to_value(byte_swap_pass(array.type), to, array.type, to, array.type);
}

void copy_scalar(nb::handle from, array<uint64_t, 2>& to) {
  const auto bytes = nb::cast<nb::bytes>(from);
  std::memcpy(to.items, bytes.data(), lesser(bytes.size(), sizeof(to)));
}

}  // namespace

/// A request for some of a call's operators, and the layouts that it points to.
class call::builder {
 public:
  program_request made;

  builder(const call& from, const decltype(request::cut)& cut, std::size_t first_operator) {
    const bool on_cpu = from._read.front().device == host_device;
    const std::size_t masks = from.hiding_masks + (from.has_where ? 1 : 0);
    for (std::size_t k = 0; k < masks; ++k) _add(from._read[from._values + k], "where", false);
    for (std::size_t k = 0; k < from._values; ++k) {
      if (!_add(from._read[k], "the array", on_cpu)) _arrays[_count - 1].element_size = 0;
    }
    read_settings(_given, from.correction, from.inits, first_operator);
    for (std::size_t k = 0; k < max_parts && first_operator + k < from.fills.size(); ++k) {
      _given[k].min_count = from.min_count;
      copy_scalar(from.fills[first_operator + k], _given[k].fill);
    }
    made.inputs = {_arrays, _count};
    made.cut = cut;
    made.order = from.order;
    made.given = _given;
    made.stream = from._stream;
  }

  layout& add_output(const memory& array, bool on_cpu) {
    made.swapped_outputs |= unsigned{array.byte_swapped} << made.outputs.size();
    _add(array, "out", on_cpu);
    made.outputs = std::span(_arrays, _count).subspan(made.inputs.size());
    return _arrays[_count - 1];
  }

 private:
  /// Returns false for an array that it had to take as bytes.
  bool _add(const memory& array, const char* name, bool may_be_bytes) {
    const bool in_elements = !may_be_bytes || array.is_regular();
    _arrays[_count] = in_elements ? array.in_elements(name, _steps[_count]) : array.in_bytes(name);
    ++_count;
    return in_elements;
  }

  layout _arrays[max_arrays];
  int64_t _steps[max_arrays][max_rank];
  std::size_t _count = 0;
  settings _given[max_parts];
};

void read_settings(settings* to, double correction, nb::handle inits, std::size_t first) {
  std::fill_n(to, max_parts, settings{correction, {}, false, 0, {}});
  if (inits.is_none()) return;
  const auto all = nb::cast<nb::tuple>(inits);
  for (std::size_t k = first; k < lesser(all.size(), first + max_parts); ++k, ++to) {
    if (all[k].is_none()) continue;
    copy_scalar(all[k], to->init);
    to->has_init = true;
  }
}

call::call(nb::object what, const nb::tuple& inputs, nb::handle dtype, nb::handle out,
           nb::handle initial, nb::handle where, nb::handle stream, double given_correction,
           nb::handle weights)
    : operation(weights.is_none() ? std::move(what) : attribute<"with_weights">(what)),
      facts(nb::cast<operation_base&>(operation)),
      correction(given_correction),
      _values(inputs.size() + (weights.is_none() ? 0 : 1)) {
  _read.reserve(2 * _values + 3);  // So no array moves.
  _read_values(inputs, weights, stream);
  array_argument& like = _read.front();
  if (like.device != host_device) {
    _stream = nb::cast<std::uintptr_t>(attribute<"stream">(like.described));
  }
  _results.read(like, out, facts.count);
  _read_masks(where);
  if (is_masked_array && _results.has_out()) {
    throw nb::type_error("out cannot hold the mask of a masked array's result; leave it out");
  }
  _prepare(dtype);
  if (!initial.is_none())
    inits = call_python(package.inits_of, attribute<"parts">(prepared->object), initial);
}

void call::_read_values(const nb::tuple& inputs, nb::handle weights, nb::handle stream) {
  if (_values == 0 || _values > max_inputs) {
    raise_error(PyExc_TypeError, "a call reads 1 to %d arrays, not %zu", max_inputs, _values);
  }
  array_argument& like = _read.emplace_back();
  if (const nb::handle first = inputs[0]; !stream.is_none() || !like.read_plain(first)) {
    like.read_described(first, call_python(package.describe, first, stream));
  }
  if (_values == 1) return;
  for (std::size_t k = 1; k < _values; ++k) {
    const nb::handle values = k < inputs.size() ? nb::handle(inputs[k]) : weights;
    array_argument& array = _read.emplace_back();
    if (like.device != host_device || !array.read_plain(values)) {
      const nb::object name = attribute<"name_of_others">(operation);
      array.read_described(values,
                           call_python(package.input_beside, like.description(), values, name));
    }
  }
  broadcast_together(_read);
}

void call::_read_masks(nb::handle where) {
  has_where = where.ptr() != Py_True;
  for (std::size_t k = 0; k < _values; ++k) {
    nb::object hidden = _read[k].described ? attribute<"hidden">(_read[k].described) : nb::none();
    if (hidden.is_none()) continue;
    is_masked_array = true;
    array_argument& mask = _read.emplace_back();
    mask.read_mask(std::move(hidden));
    // A masked array that has never had a masked value has one False for a mask.
    if (!has_where && mask.rank == 0 && *static_cast<const char*>(mask.data) == 0) {
      _read.pop_back();
      continue;
    }
    mask.broadcast_to(shape(), "a mask");
    ++hiding_masks;
  }
  if (!has_where) return;
  array_argument &like = _read.front(), &kept = _read.emplace_back();
  if (like.device != host_device || !kept.read_plain(where) || kept.type != element::boolean) {
    kept.read_described(where, call_python(package.where_beside, like.description(), where));
  }
  kept.broadcast_to(shape(), "where");
}

void call::_prepare(nb::handle dtype) {
  const array_argument& like = _read.front();
  const nb::object cast =
      dtype.is_none() ? nb::none() : call_python(package.type_of_argument, dtype);
  // The signature has a byte for all that `Operation.prepare` goes by.
  const int rules = like.described ? nb::cast<int>(attribute<"type_rules">(like.described)) : 0;
  constexpr char none = -1;
  std::string signature{static_cast<char>(rules), static_cast<char>(like.device),
                        static_cast<char>(2 * hiding_masks + int{has_where}),
                        cast.is_none() ? none : static_cast<char>(element_in(cast))};
  for (const array_argument& each : std::span(_read).first(_values)) {
    signature += static_cast<char>(8 * static_cast<int>(each.type) + 2 * each.flips +
                                   int{each.byte_swapped});
  }
  for (const results::target& each : _results.targets) {
    signature += each.is_out ? static_cast<char>(each.array.type) : none;
  }
  if (const auto known = facts.prepared.find(signature); known != facts.prepared.end()) {
    prepared = &known->second;
    return;
  }

  nb::list values, outs;
  for (std::size_t k = 0; k < _values; ++k) values.append(_read[k].description());
  for (results::target& each : _results.targets) {
    outs.append(each.is_out ? attribute<"type">(each.array.description()) : nb::none());
  }
  prepared_call made(call_python(attribute<"prepare">(operation), values, cast, outs,
                                 nb::int_(hiding_masks), nb::bool_(has_where)));
  prepared = &facts.prepared.try_emplace(signature, std::move(made)).first->second;
}

nb::list call::descriptions() {
  nb::list all;
  for (std::size_t k = 0; k < _values; ++k) all.append(_read[k].description());
  if (has_where) all.append(_read[_values + hiding_masks].description());
  return all;
}

void call::_require_initial(const char* situation, bool is_empty) const {
  if (!facts.needs_values) return;
  call_python(package.require_initial, nb::str(situation), attribute<"operators">(operation), inits,
              nb::bool_(is_empty));
}

template <class Run>
nb::list call::_compute(const extents& shape, const Run& execute_programs, bool in_place) {
  if (has_where) _require_initial("where may leave nothing, which has", false);
  const array_argument& like = _read.front();
  bool needs_drafts = _results.make(shape, prepared->outputs, _read, in_place);
  if (!needs_drafts && like.device == host_device && _results.has_out() && facts.may_raise) {
    // An `out` must get no result of a call that raises. A large one would need too large a draft.
    int64_t bytes = 0;
    for (const results::target& each : _results.targets) bytes += bytes_of(each.array.type);
    needs_drafts = shape.size() <= (spare_bytes + like.size() / spare_share) / bytes;
    if (!needs_drafts) execute_programs(true);
  }
  if (needs_drafts) _results.use_drafts();
  execute_programs(false);
  return _results.deliver(_read);
}

nb::list call::over_axes(nb::handle axis, bool keepdims) {
  int64_t axes[max_rank];
  // NumPy lets a scalar pass for one value along an axis, except in its statistics.
  const bool is_scalar_axis =
      shape().rank == 0 && PyIndex_Check(axis.ptr()) != 0 && !facts.has_statistic;
  const int count = read_axes(axis, is_scalar_axis ? 1 : shape().rank, axes);
  const along_axes cut{std::span(axes, is_scalar_axis ? 0 : count)};
  if (std::ranges::any_of(cut.axes, [&](int64_t k) { return shape().shape[k] == 0; })) {
    _require_initial("a zero-size array has", true);
  }
  return _compute(result_extents(shape(), cut.axes, keepdims),
                  [&](bool is_rehearsal) { _execute_programs(cut, is_rehearsal); });
}

const array_argument& call::_read_integers(nb::handle described) {
  array_argument& integers = _read.emplace_back();
  integers.read_described(nb::none(), nb::borrow(described));
  return integers;
}

nb::list call::over_segments(nb::handle offsets) {
  const array_argument& bounds = _read_integers(offsets);
  extents shape = bounds;
  --shape.shape[0];
  return _compute(shape, [&](bool is_rehearsal) {
    if (bounds.device == host_device && (bounds.byte_swapped || !bounds.is_regular())) {
      return _execute_on_converted_offsets(bounds, is_rehearsal);
    }
    int64_t step = 0;
    _execute_programs(between_offsets{bounds.as_integers("offsets", &step)}, is_rehearsal);
  });
}

nb::list call::_over_buckets(const decltype(request::cut)& cut, int axis, int64_t buckets) {
  extents results = shape();
  results.shape[axis] = buckets;
  return _compute(results, [&](bool is_rehearsal) { _execute_programs(cut, is_rehearsal); });
}

nb::list call::over_segments_along(int axis, nb::handle offsets) {
  int64_t step = 0;
  const segments_along cut{axis, _read_integers(offsets).as_integers("offsets", &step)};
  return _over_buckets(cut, axis, cut.offsets.shape[0] - 1);
}

decltype(request::cut) call::cut_of_keys(int axis, const nb::tuple& integers, int64_t* steps) {
  if (integers.size() == 1)
    return by_keys{axis, _read_integers(integers[0]).as_integers("keys", steps)};
  return by_index{axis, _read_integers(integers[0]).in_elements("the KeyIndex", steps),
                  _read_integers(integers[1]).in_elements("the KeyIndex", steps + 1)};
}

nb::list call::over_keys(int axis, const nb::tuple& integers, int64_t count) {
  int64_t steps[2] = {};
  return _over_buckets(cut_of_keys(axis, integers, steps), axis, count);
}

nb::list call::over_prefixes(int64_t axis, bool reverse, bool exclusive) {
  const into_prefixes cut{axis, reverse, exclusive};
  // A second program would read what the first had written.
  const bool in_place = prepared->programs().size() == 1;
  return _compute(
      shape(), [&](bool is_rehearsal) { _execute_programs(cut, is_rehearsal); }, in_place);
}

nb::list call::over_windows(int64_t axis, int64_t size, int64_t ahead) {
  const into_windows cut{axis, size, ahead};
  return _compute(shape(), [&](bool is_rehearsal) { _execute_programs(cut, is_rehearsal); });
}

/// Offsets that the library cannot read are converted a batch at a time. A result depends only on
/// its own values, so the batches change no bit.
void call::_execute_on_converted_offsets(const memory& offsets, bool is_rehearsal) const {
  const int size = bytes_of(offsets.type);
  const int64_t count = offsets.shape[0] - 1;
  const bool is_signed = offsets.type <= element::int64;
  std::vector<std::byte> converted;
  const auto convert = [&](int64_t first, int64_t most) {
    const int64_t entries = lesser(most, count - first) + 1;
    converted.resize(entries * size);
    for (int64_t k = 0; k < entries; ++k) {
      std::byte* const to = &converted[k * size];
      std::memcpy(
          to, static_cast<const std::byte*>(offsets.data) + (first + k) * offsets.strides[0], size);
      if (offsets.byte_swapped) std::reverse(to, to + size);
    }
    return segments{{converted.data(), 1, size, is_signed}, entries - 1, shape().shape[0]};
  };
  int64_t batch = spare_bytes / size;
  // If any offset is bad, one batch has them all, so the library names it before writing anything.
  for (int64_t first = 0; batch < count && first < count; first += batch) {
    if (!offsets_rise(convert(first, batch))) batch = count;
  }
  for (int64_t first = 0; first == 0 || first < count; first += batch) {
    const int64_t entries = convert(first, batch).count + 1, step = 1;
    const layout some{"offsets", converted.data(), static_cast<std::size_t>(size), 1, 1, &entries,
                      &step};
    _execute_programs(between_offsets{{some, is_signed}}, is_rehearsal, first);
  }
}

void call::_execute_programs(const decltype(request::cut)& cut, bool is_rehearsal,
                             int64_t first) const {
  const auto* segmented = std::get_if<between_offsets>(&cut);
  const int64_t count = segmented != nullptr ? segmented->offsets.shape[0] - 1 : 0;
  for (std::size_t done = 0; const program* const code : prepared->programs()) {
    builder request(*this, cut, done);
    for (int k = 0; k < code->parts(); ++k) {
      const memory& array = _results.targets[done++].written;
      layout& output = request.add_output(array, _read.front().device == host_device);
      if (segmented == nullptr) continue;
      output.data = static_cast<std::byte*>(array.data) + first * array.strides[0];
      output.shape = &count;
    }
    request.made.requires_defined = std::holds_alternative<along_axes>(cut) && !is_masked_array;
    request.made.is_rehearsal = is_rehearsal;
    code->execute(request.made);
  }
}

void call::execute_returning(const program& code, const decltype(request::cut)& cut,
                             std::span<std::byte> to, const cpu_program* keeper,
                             int64_t origin) const {
  if (to.empty()) return;
  const returned_states returned{to};
  builder request(*this, cut, 0);
  request.made.returned = &returned;
  request.made.keeper = keeper;
  request.made.origin = origin;
  code.execute(request.made);
}

void call::execute_keeping(const program& code, const decltype(request::cut)& cut,
                           const layout& states, const cpu_program& keeper, int64_t origin) const {
  builder request(*this, cut, 0);
  request.made.outputs = {&states, 1};
  request.made.keeper = &keeper;
  request.made.origin = origin;
  code.execute(request.made);
}

nb::list call::make_results(nb::handle shape) {
  _results.make(read_extents(shape), prepared->outputs, _read);
  nb::list is_out;
  for (const results::target& each : _results.targets) is_out.append(each.is_out);
  return is_out;
}

nb::list call::write_results(const std::function<void(std::span<const memory>, bool)>& write) {
  std::vector<memory> arrays(_results.targets.size());
  std::ranges::transform(_results.targets, arrays.begin(), &results::target::written);
  if (_read.front().device == host_device && _results.has_out() && facts.may_raise)
    write(arrays, true);
  write(arrays, false);
  return _results.deliver(_read);
}

nb::list call::store_results(const nb::list& values) {
  for (std::size_t k = 0; k < _results.targets.size(); ++k) {
    const array_argument& array = _results.targets[k].array;
    const auto value = nb::cast<nb::bytes>(values[k]);
    if (array.device == host_device) {
      copy_element(value.data(), array, array.data);
    } else {
      const runtime::device_scope scope(array.device);
      runtime::upload(array.data, value.data(), value.size(),
                      reinterpret_cast<runtime::stream>(_stream));
    }
  }
  return _results.deliver(_read);
}

}  // namespace lanefold::detail::python
