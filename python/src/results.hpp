// Where a call's results go: the caller's `out`, or new arrays of the input's library.
#pragma once

#include <memory>
#include <vector>

#include "array.hpp"
#include "operation.hpp"

namespace lanefold::detail::python {

class results {
 public:
  struct target {
    /// The caller's `out`, or once `make` has been called a new array.
    array_argument array;
    bool is_out = false;
    /// What a program writes: the array itself, or a draft of it.
    memory written;
    std::unique_ptr<void, decltype(&PyMem_Free)> draft{nullptr, PyMem_Free};
    /// For a result that becomes a NumPy scalar: its type, and the memory of `array`.
    const output_type* scalar_type = nullptr;
    alignas(max_element_bytes) std::byte scalar[max_element_bytes];

    target() {}  // NOLINT(modernize-use-equals-default): that would clear a kilobyte of extents.
  };
  /// One for each operator.
  std::vector<target> targets;

  /// Reads and checks the `out` argument of a call with `count` operators on `like`.
  void read(array_argument& like, nb::handle out, std::size_t count);
  bool has_out() const;

  /// Checks each `out`, and makes the other arrays. `read` is
  /// all the arrays that the call reads. Returns whether an `out` on the CPU overlaps one of them.
  /// With `in_place`, one that is just such an array does not count.
  bool make(const extents& shape, std::span<output_type> types, std::span<array_argument> read,
            bool in_place = false);
  /// Has programs write a draft in place of each `out`, which is then left alone if they raise.
  void use_drafts();
  /// Copies the drafts, and gives what the caller gets once the programs have run or are queued.
  nb::list deliver(std::span<array_argument> read);

 private:
  bool _overlap(std::span<const array_argument> read, bool in_place) const;

  /// Whether new arrays came from an `EagerLibrary` of _libraries/base.py, and have no description.
  bool _is_eager = false;
};

}  // namespace lanefold::detail::python
