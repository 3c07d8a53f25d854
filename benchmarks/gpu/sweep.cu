// Sums of rows and of columns at every length from 1 to 2^26, to show that no shape is slow.
#include <set>

#include "axes.hpp"

namespace bench {
namespace {

/// Powers of two, their neighbours, and lengths between them.
std::set<int64_t> lengths() {
  std::set<int64_t> all;
  for (int64_t power = 1; power <= 1 << 26; power *= 2) {
    all.insert({power, std::min<int64_t>(power + 1, 1 << 26), power * 3 / 4 | 1});
  }
  // Few long columns are the mirror image of short rows.
  for (const int columns : {5, 6, 7, 9, 11, 17, 33, 65}) all.insert((int64_t{1} << 27) / columns);
  return all;
}

template <class T>
void of_type(harness& h, const std::string& type) {
  for (const int axis : {1, 0}) {
    for (const int64_t length : lengths()) {
      const int64_t outputs = gib / sizeof(T) / length;
      const std::string name =
          "sweep: " + type + (axis == 1 ? " rows of " : " columns of ") + std::to_string(length);
      if (!h.wants(name)) continue;
      std::vector<int64_t> shape{length, outputs};
      std::swap(shape[0], shape[axis]);
      h.report(time_axes<T>(h, name, shape, {axis}, lf::sum, 0.6));
    }
  }
}

}  // namespace

void sweep(harness& h) {
  of_type<float>(h, "float32");
  of_type<lf::bfloat16>(h, "bfloat16");
  of_type<double>(h, "float64");
}

}  // namespace bench
