#include "cpu/builtin_part.hpp"

namespace lanefold::detail::python {

template compiled_part find_part<float>(name, bool, bool);
template compiled_part find_part<double>(name, bool, bool);

}  // namespace lanefold::detail::python
