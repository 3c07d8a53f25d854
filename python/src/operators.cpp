// Gives Python the table of operators, and the types that they take and give.
#include "bindings.hpp"

#include "elements.hpp"
#include "kernel/recipes.hpp"

namespace lanefold::detail::python {
namespace {

/// For each type that a row's operator takes, that of its result. A half type gives a half type.
template <row Row>
nb::dict result_types() {
  nb::dict all;
  for_each_index<element_count>([&]<int I>(constant<I>) {
    using T = element_type<I>;
    if constexpr (accepts<T>(Row)) {
      using result = result_of<reducer_for<typename named<Row>::template value<T>, named<Row>>>;
      constexpr bool keeps_type =
          has_trait(Row, trait::keeps_type) || (half_type<T> && same<result, float>);
      using given = conditional_t<keeps_type, T, result>;
      all[nb::cast(element_of<T>())] = element_of<given>();
    }
  });
  return all;
}

template <row Row>
nb::tuple entry(const char* name, const char* summary, const char* example) {
  using T = conditional_t<accepts<float>(Row), float, int64_t>;
  using task = late_task<typename named<Row>::template value<T>, named<Row>, T>;
  return nb::make_tuple(name, summary, example, traits_of(Row), task::takes_init,
                        result_types<Row>());
}

}  // namespace

void bind_operators(nb::module_& core) {
  nb::enum_<element> elements(core, "Element", nb::is_arithmetic());
  for (int k = 0; const char* name :
                  {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool",
                   "float16", "bfloat16", "float32", "float64", "complex64", "complex128"}) {
    elements.value(name, static_cast<element>(k++));
  }

  nb::dict traits;
#define LF_DETAIL_ADD(name) traits[#name] = unsigned{trait::name};
  LF_DETAIL_OPERATOR_TRAITS(LF_DETAIL_ADD)
#undef LF_DETAIL_ADD
  core.attr("TRAITS") = traits;

  nb::list rows;
#define LF_DETAIL_ADD(name, op, traits, summary, example) \
  rows.append(entry<row::name>(#name, summary, example));
  LF_DETAIL_OPERATOR_TABLE(LF_DETAIL_ADD)
#undef LF_DETAIL_ADD
  core.attr("OPERATORS") = rows;
}

}  // namespace lanefold::detail::python
