#include "cpu/builtin_part.hpp"

namespace lanefold::detail::python {

template compiled_part find_part<complex<float>>(row, bool, bool);
template compiled_part find_part<complex<double>>(row, bool, bool);

}  // namespace lanefold::detail::python
