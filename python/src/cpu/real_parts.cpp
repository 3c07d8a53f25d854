#include "cpu/builtin_part.hpp"

namespace lanefold::detail::python {

template compiled_part find_part<float>(row, bool, bool);
template compiled_part find_part<double>(row, bool, bool);

}  // namespace lanefold::detail::python
