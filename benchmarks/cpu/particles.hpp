// A simulation's structs, and plain loops over them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace bench {

struct particle {
  float x, y, z, mass;
};

struct box {
  float low[3], high[3];

  bool operator==(const box&) const = default;
};

struct bounding_box {
  box lift(const particle& p, std::int64_t /*index*/) const {
    return {{p.x, p.y, p.z}, {p.x, p.y, p.z}};
  }
  box combine(const box& a, const box& b) const {
    const auto low = [&](int d) { return std::min(a.low[d], b.low[d]); };
    const auto high = [&](int d) { return std::max(a.high[d], b.high[d]); };
    return {{low(0), low(1), low(2)}, {high(0), high(1), high(2)}};
  }
  box finish(const box& all) const { return all; }
};

struct weighted_place {
  double x, y, z, mass;

  bool operator==(const weighted_place&) const = default;
};

struct centre_of_mass {
  weighted_place lift(const particle& p, std::int64_t /*index*/) const {
    const double mass = p.mass;
    return {p.x * mass, p.y * mass, p.z * mass, mass};
  }
  weighted_place combine(const weighted_place& a, const weighted_place& b) const {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.mass + b.mass};
  }
  weighted_place finish(const weighted_place& all) const {
    return {all.x / all.mass, all.y / all.mass, all.z / all.mass, all.mass};
  }
};

/// From left to right, as a user would write it with no library.
template <class Op>
auto plain_loop(const Op& op, const particle* all, std::int64_t size) {
  auto state = op.lift(all[0], 0);
  for (std::int64_t i = 1; i < size; ++i) state = op.combine(state, op.lift(all[i], i));
  return op.finish(state);
}

}  // namespace bench
