#include "cpu/row_major.hpp"

namespace lanefold::detail::on_cpu {

int64_t axes::run_at(int64_t index, int arrays, spacing* places) const {
  index += skipped;
  const int64_t inside = rank == 1 ? index : index % inner().extent;
  for (int a = 0; a < arrays; ++a) {
    places[a] = {inside * inner().stride[a], inner().stride[a], nullptr};
  }
  for (int d = rank - 2; d >= 0; --d) {
    index /= all[d + 1].extent;
    const int64_t position = d == 0 ? index : index % all[d].extent;
    for (int a = 0; a < arrays; ++a) places[a].origin += position * all[d].stride[a];
  }
  return inner().extent - inside;
}

void axes::list_at(int64_t index, int count, int arrays, spacing* places, int64_t* lists) const {
  for (int a = 0; a < arrays; ++a, lists += count) {
    int64_t position[max_rank];
    int64_t place = 0;
    int64_t rest = skipped + index;
    for (int d = rank - 1; d >= 0; rest /= all[d--].extent) {
      position[d] = rest % all[d].extent;
      place += position[d] * all[d].stride[a];
    }
    const int64_t extent = inner().extent, stride = inner().stride[a];
    int64_t inside = position[rank - 1];
    for (int i = 0; i < count; ++i) {
      lists[i] = place;
      place += stride;
      if (++inside != extent) continue;
      inside = 0;
      place -= extent * stride;
      for (int d = rank - 2; d >= 0; --d) {
        place += all[d].stride[a];
        if (++position[d] != all[d].extent) break;
        position[d] = 0;
        place -= all[d].extent * all[d].stride[a];
      }
    }
    places[a] = {0, 0, lists};
  }
}

}  // namespace lanefold::detail::on_cpu
