#include "cpu/builtin_part.hpp"

namespace lanefold::detail::python {

template compiled_part find_part<float>(part_choice);
template compiled_part find_part<double>(part_choice);

}  // namespace lanefold::detail::python
