// One operator of a call, on tiles of one element type.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include <lanefold/cpu/walk.hpp>

#include "elements.hpp"
#include "kernel/recipes.hpp"

namespace lanefold::detail::python {

using on_cpu::summary_offsets;

/// The largest state of a part: that of a complex exact mean with weights.
inline constexpr int max_state_bytes = 3 * sizeof(fixed_point<double>);

/// Python gets it as a ZeroDivisionError.
struct zero_weights : std::domain_error {
  zero_weights() : std::domain_error("Weights sum to zero, can't be normalized") {}
};

class part {
 public:
  struct traits {
    /// The types that it takes and gives.
    element value;
    element result;
    /// If it reduces pairs, the type of their second.
    std::optional<element> second;
    on_cpu::demands needs;
    int state_alignment;
    unsigned properties;
    /// Its leaves that `summary_kernel` could serve, if the others read no values.
    summary_offsets summary;
    /// Whether its state is an `indexed`.
    bool has_position = false;
    /// Where its state has the number of its values, or -1.
    int count_offset = -1;
    /// As in a job.
    bool has_one_plane = false;
  };
  const traits is;

  explicit part(const traits& all) : is(all) {}
  virtual ~part() = default;

  /// `arrays` has the mask, if there is one, and then the values, in one array or two.
  virtual void reduce(on_cpu::tile& shape, const on_cpu::operand* arrays,
                      on_cpu::states out) const = 0;
  /// The same for the leaves that are not in `is.summary`.
  virtual void reduce_rest(on_cpu::tile& /*shape*/, const on_cpu::operand* /*arrays*/,
                           on_cpu::states /*out*/) const {}
  /// left[k] = combine(left[k], right[k]).
  virtual void combine(on_cpu::states left, on_cpu::states right, int count) const = 0;
  // As those of `sheet_steps`.
  virtual void copy(on_cpu::states out, on_cpu::states from, int count) const = 0;
  virtual void join(on_cpu::states out, on_cpu::states left, on_cpu::states right,
                    int count) const = 0;
  virtual void scan(const on_cpu::scan_sheet& sheet) const = 0;
  virtual void windows(const on_cpu::window_sheets& sheets) const = 0;

  /// Writes `count` neighbouring results; those of nothing, if `roots` has no data.
  virtual void finish(const settings& given, on_cpu::states roots, int count,
                      void* results) const = 0;
  /// Throws if one of those results is a position among NaNs alone, or has weights that sum to 0.
  virtual void require_defined(on_cpu::states /*roots*/, int /*count*/,
                               const void* /*results*/) const {}

  // These copy states to and from memory in which they lie `stride` bytes apart, with no alignment.
  /// Writes them as the operator's masked part keeps them, with `distance` added to their indices.
  /// If `from` has no data they are those of nothing, and the operator is order-free.
  virtual void pack(on_cpu::states from, int count, int64_t distance, std::byte* to,
                    int64_t stride) const = 0;
  /// Only for a masked part.
  virtual void unpack(const std::byte* from, int64_t stride, int count,
                      on_cpu::states to) const = 0;
};

/// The arguments of `named`, at run time, and whether the values have a mask.
struct part_choice {
  row op;
  bool skip_nan;
  bool weighted;
  bool masked;

  bool operator==(const part_choice&) const = default;
};

/// The part for values `type`. It may take another type, to which they convert with no change in
/// the result.
std::unique_ptr<part> builtin_part(part_choice choice, element type);

/// A function's loops, which Numba has compiled. Each returns whether the function raised.
struct function_loops {
  /// out[i] = f(in[2i], in[2i + 1])
  bool (*halve)(void* out, const void* in, int64_t count);
  /// left[i] = f(left[i], right[i])
  bool (*absorb)(void* left, const void* right, int64_t count);
};
/// With a mask or with no values, the call must give an init.
std::unique_ptr<part> function_part(function_loops loops, bool masked, element type);

}  // namespace lanefold::detail::python
