// Sum, min, max, argmin and argmax of every element type.
#include "whole.hpp"

namespace bench {
namespace {

template <class T>
void time_cub_argmax(harness& h, measurement& row) {
  row.peer = "CUB";
  row.peer_seconds = h.time([&](int copy) {
    std::size_t bytes = gib;
    check(cub::DeviceReduce::ArgMax(h.spare(), bytes, h.input<T>(copy), h.output<T>(),
                                    h.output<int64_t>() + 1, gib / sizeof(T), h.gpu.stream()));
  });
}

template <class T>
void of_type(harness& h, const std::string& type) {
  constexpr bool with_peer = lf::detail::one_of<T, std::int8_t, float>;
  const auto run = [&](const std::string& operation, const auto& op) {
    const std::string name = "type: " + operation + " " + type;
    if (!h.wants(name)) return;
    h.fill<T>();
    measurement row{
        .name = name, .bytes = gib, .seconds = time_whole<T>(h, name, op), .ceiling_target = 0.92};
    if constexpr (with_peer) {
      if (operation == "argmax") time_cub_argmax<T>(h, row);
      if (operation == "sum") {
        row.peer = "CUB";
        row.peer_seconds = time_cub_sum<T, lf::result_t<decltype(lf::sum), T>>(h);
      }
    }
    h.report(row);
  };
  run("sum", lf::sum);
  run("min", lf::min);
  run("max", lf::max);
  run("argmin", lf::argmin);
  run("argmax", lf::argmax);
}

}  // namespace

void element_types(harness& h) {
  of_type<bool>(h, "bool");
  of_type<std::int8_t>(h, "int8");
  of_type<std::uint8_t>(h, "uint8");
  of_type<std::int16_t>(h, "int16");
  of_type<std::uint16_t>(h, "uint16");
  of_type<std::int32_t>(h, "int32");
  of_type<std::uint32_t>(h, "uint32");
  of_type<std::int64_t>(h, "int64");
  of_type<std::uint64_t>(h, "uint64");
  of_type<lf::float16>(h, "float16");
  of_type<lf::bfloat16>(h, "bfloat16");
  of_type<float>(h, "float32");
  of_type<double>(h, "float64");
}

}  // namespace bench
