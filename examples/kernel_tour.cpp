// The snippets of docs/kernels.md, and the group and SIMD calls of docs/migrating.md, run and
// checked.
#include "targets.hpp"

struct tour {
  const float* values;
  int n;
  float* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto wave = t.wave();
    const auto block = t.block();
    const auto i = t.index();
    const float x = i < n ? values[i] : 0;

    const float of_wave = lf::reduce(wave, x, lf::sum);
    const float of_eight = lf::reduce(lf::split<8>(wave), x, lf::max);
    const auto [top, total] = lf::reduce(block, lf::where(i < n, x), lf::fuse(lf::max, lf::sum));
    const float squares = lf::reduce(block, lf::view(values, n), lf::sum_squares);

    const float running = lf::scan(block, x, lf::sum);
    const int place = lf::exclusive_scan(wave, x > 0, lf::sum_as<int>, 100);

    const float right = lf::shuffle_down(wave, x, 1);
    const auto small = lf::ballot(wave, x < 3);

    auto& staged = lf::shared<float[1024]>(t);
    staged[block.rank()] = x;
    block.sync();
    const float next = staged[(block.rank() + 1) % block.count()];

    const auto v = lf::simd<float, 8>::load(values);
    const float least = lf::reduce(lf::where(v > 2, v), lf::min);

    const auto tail = lf::simd<float, 8>::load_partial(values + 16, n - 16);
    const float mean = lf::reduce(lf::where(lf::mask<8>::first(n - 16), tail), lf::mean);

    const float all[] = {of_wave,
                         of_eight,
                         top,
                         total,
                         squares,
                         right,
                         static_cast<float>(small),
                         next,
                         least,
                         mean,
                         running,
                         static_cast<float>(place)};
    if (i == 0) {
      for (int k = 0; k < 12; ++k) out[k] = all[k];
    }
  }
};

/// Associative, and not commutative.
struct rightmost {
  LF_HOST_DEVICE float operator()(float /*left*/, float right) const { return right; }
};

/// For a block of 256, in which thread k gives k + 1.
struct migrating {
  float* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.template block<256>();
    const auto wave = block.wave();
    const auto x = static_cast<float>(block.rank() + 1);
    const float items[] = {x, 1};
    const int valid = 10, lane = 4, delta = 1, flip = 7;
    const rightmost op;

    const float all[] = {
        lf::reduce(block, x, lf::sum),
        lf::reduce(block, items, lf::sum),
        lf::reduce(block, lf::where(block.rank() < valid, x), lf::sum),
        lf::reduce(block, x, lf::fold(op)),
        lf::reduce(wave, x, lf::sum) * 2 / static_cast<float>(wave.size() * (wave.size() + 1)),
        lf::reduce(wave, lf::where(wave.rank() < valid, x), lf::sum),
        lf::reduce(lf::split<8>(wave), x, lf::sum),
        lf::shuffle(wave, x, lane),
        lf::shuffle_up(wave, x, delta),
        lf::shuffle_down(wave, x, delta),
        lf::shuffle_xor(wave, x, flip),
        static_cast<float>(lf::ballot(wave, x < 3)),
        lf::scan(block, x, lf::sum),
        lf::exclusive_scan(block, items, lf::sum)[1],
        lf::scan(wave, x, lf::fold(op)),
    };
    if (block.rank() == 2) {
      for (int k = 0; k < 15; ++k) out[k] = all[k];
    }
  }
};

void migrating_lanes() {
  using example::require;
  using V = lf::simd<double, 4>;
  double p[] = {3, 1, 4, 2};
  const V v = V::load(p);
  const lf::mask<4> m = v > 2;
  const V a = V::load_masked(p, m);
  const V b = V::generate([](int i) { return 10 * i; });

  require(lf::reduce(v, lf::sum) == 10 && lf::reduce(v, lf::min) == 1, "every lane");
  require(lf::reduce(lf::where(m, v), lf::min) == 3, "some lanes");
  require(m.any() && !m.all() && a[1] == 0, "masks");
  const V w = lf::select(m, a, b);
  w.store(p);
  require(p[0] == 3 && p[1] == 10 && p[2] == 4 && p[3] == 30, "select");
}

int main() {
  return example::run([](const auto& executor) {
    example::vector<float> values(20);
    for (int i = 0; i < 20; ++i) values[i] = static_cast<float>(i + 1);
    example::vector<float> out(12);
    lf::launch(executor, 1, 21, tour{values.data(), 20, out.data()});
    example::wait(executor);
    const example::vector<float> expected = {210,         8, 20, 210,  2870, 2,
                                             1 << 20 | 3, 2, 3,  18.5, 1,    100};
    example::require(out == expected, "a value is wrong");

    out.resize(15);
    lf::launch(executor, 1, 256, migrating{out.data()});
    example::wait(executor);
    const example::vector<float> ported = {32896, 33152, 55, 256, 1, 55, 36, 5,
                                           2,     4,     6,  3,   6, 8,  3};
    example::require(out == ported, "a ported value is wrong");
    migrating_lanes();
  });
}
