// The library's test of whether arrays share memory, for arrays that no one program sees together.
#include "bindings.hpp"

#include <algorithm>
#include <deque>
#include <vector>

namespace lanefold::detail::python {
namespace {

/// An array of any alignment, on any device. Its memory is not read.
class extent_in_memory {
 public:
  /// `entry` is (array, element type).
  extent_in_memory(const char* name, nb::handle entry) : _read(entry[0], 0) {
    memory& array = _read.call.input;
    const auto type = nb::cast<element>(entry[1]);
    if (array.is_regular(type)) {
      described = array.in_elements(name, type);
      return;
    }
    // It is an array of bytes, with one more axis.
    std::copy_n(array.shape, array.rank, _shape);
    std::copy_n(array.strides, array.rank, _strides);
    _shape[array.rank] = bytes_of(type);
    _strides[array.rank] = 1;
    described = {name, array.data, 1, 1, array.rank + 1, _shape, _strides};
  }

  layout described;

 private:
  arguments _read;
  int64_t _shape[max_rank + 1];
  int64_t _strides[max_rank + 1];
};

void refuse_overlap(const nb::list& outputs, const nb::list& inputs) {
  std::deque<extent_in_memory> arrays;
  std::vector<layout> written, read;
  for (const nb::handle each : outputs) {
    written.push_back(arrays.emplace_back("another output", each).described);
  }
  for (const nb::handle each : inputs) {
    read.push_back(arrays.emplace_back("an input", each).described);
  }
  check_outputs(written, read);
}

}  // namespace

void bind_overlap(nb::module_& core) { core.def("refuse_overlap", refuse_overlap); }

}  // namespace lanefold::detail::python
