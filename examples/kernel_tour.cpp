// The snippets of docs/kernels.md, run and checked.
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

    const float all[] = {of_wave, of_eight, top, total, squares, right, static_cast<float>(small),
                         next,    least,    mean};
    if (i == 0) {
      for (int k = 0; k < 10; ++k) out[k] = all[k];
    }
  }
};

int main() {
  return example::run([](const auto& executor) {
    example::vector<float> values(20);
    for (int i = 0; i < 20; ++i) values[i] = static_cast<float>(i + 1);
    example::vector<float> out(10);
    lf::launch(executor, 1, 21, tour{values.data(), 20, out.data()});
    example::wait(executor);
    const example::vector<float> expected = {210, 8, 20, 210, 2870, 2, 1 << 20 | 3, 2, 3, 18.5};
    example::require(out == expected, "a value is wrong");
  });
}
