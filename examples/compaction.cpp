// Keeps the positive values of an array. A scan gives each its place within its block, and one
// atomic gives the block its place in the output, so only the order of whole blocks can vary.
#include <cstdint>
#include <iterator>

#include "targets.hpp"

struct keep_positive {
  const float* in;
  std::int64_t size;
  float* out;
  std::int64_t* kept;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.block();
    const bool keep = t.index() < size && in[t.index()] > 0;
    const int place = lf::exclusive_scan(block, keep, lf::sum_as<int>);
    auto& start = lf::shared<std::int64_t>(t);
    if (block.rank() == block.count() - 1) start = lf::atomic_add(kept, place + (keep ? 1 : 0));
    block.sync();
    if (keep) out[start + place] = in[t.index()];
  }
};

int main() {
  return example::run([](const auto& executor) {
    constexpr int size = 10'000;
    constexpr int threads = 256;
    const auto in = example::random_floats(size);
    example::vector<float> out(size);
    example::vector<std::int64_t> kept(1);
    lf::launch(executor, (size + threads - 1) / threads, threads,
               keep_positive{in.data(), size, out.data(), kept.data()});
    example::wait(executor);

    example::vector<float> positive;
    std::copy_if(in.begin(), in.end(), std::back_inserter(positive), [](float x) { return x > 0; });
    out.resize(kept[0]);
    std::sort(out.begin(), out.end());
    std::sort(positive.begin(), positive.end());
    example::require(out == positive, "the wrong values were kept");
  });
}
