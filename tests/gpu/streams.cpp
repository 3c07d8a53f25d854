// Streams and graphs.
#include <algorithm>
#include <memory>
#include <optional>

#include "support/calls.hpp"

namespace test {
namespace {

using stream = std::shared_ptr<std::remove_pointer_t<GPU_API(Stream_t)>>;

stream make_stream() {
  GPU_API(Stream_t) made = nullptr;
  check(GPU_API(StreamCreateWithFlags)(&made, GPU_API(StreamNonBlocking)));
  return {made, GPU_API(StreamDestroy)};
}

/// The calls that `record` makes on a stream, in the strictest capture mode.
class graph {
 public:
  graph(const stream& on, const std::function<void()>& record) {
    check(GPU_API(StreamBeginCapture)(on.get(), GPU_API(StreamCaptureModeGlobal)));
    record();
    GPU_API(Graph_t) captured = nullptr;
    check(GPU_API(StreamEndCapture)(on.get(), &captured));
    GPU_API(GraphExec_t) made = nullptr;
    check(GPU_API(GraphInstantiateWithFlags)(&made, captured, 0));
    _executable.reset(made, GPU_API(GraphExecDestroy));
    check(GPU_API(GraphDestroy)(captured));
  }
  void replay(const stream& on) const { check(GPU_API(GraphLaunch)(_executable.get(), on.get())); }

 private:
  std::shared_ptr<std::remove_pointer_t<GPU_API(GraphExec_t)>> _executable;
};

/// Sums of a whole array, of its two columns and of two segments. Each needs many blocks.
class sums {
 public:
  static constexpr std::int64_t size = 2'000'002;

  void call(const lf::gpu& gpu) const {
    lf::reduce_into(gpu, _values.view(), lf::sum, _totals.data());
    lf::reduce_axes(gpu, lf::view(_values.data(), {size / 2, 2}), {0}, lf::sum, _totals.view(1, 2));
    lf::reduce_segments(gpu, _values.view(), _offsets.view(), lf::sum, _totals.view(3, 2));
  }
  /// Changes the input, and clears the output.
  void refill(std::uint64_t seed) {
    const auto x = random_values<float>(size, seed);
    const auto part = [&](std::int64_t first, std::int64_t count, std::int64_t step) {
      return reference(lf::sum, count, [&](std::int64_t i) { return x[first + i * step]; });
    };
    _right = {part(0, size, 1), part(0, size / 2, 2), part(1, size / 2, 2), part(0, 7, 1),
              part(7, size - 7, 1)};
    _values.write(x);
    fill_bytes(_totals.data(), unwritten_byte, 5 * sizeof(float));
  }
  testing::AssertionResult are_right() const { return same_bits(_totals.read(), _right); }
  bool are_unwritten() const { return is_unwritten(_totals); }

 private:
  buffer<float> _values = buffer<float>(size);
  buffer<std::int64_t> _offsets{0, 7, size};
  buffer<float> _totals = buffer<float>(5);
  std::vector<float> _right;
};

class Streams : public testing::Test {
 protected:
  void SetUp() override {
    if (!lf::gpu::available()) GTEST_SKIP() << "there is no GPU";
    first = make_stream();
    second = make_stream();
  }

  stream first;
  stream second;
};

TEST_F(Streams, CallsFollowTheStreamsEarlierWork) {
  const lf::gpu gpu{first.get()};
  const buffer<float> values(1 << 26);
  for (const int byte : {0x3f, 0, 0x40}) {
    check(GPU_API(MemsetAsync)(values.data(), byte, values.size() * sizeof(float), first.get()));
    EXPECT_BITS(lf::reduce(gpu, values.view(), lf::sum),
                0x1p26F * std::bit_cast<float>(byte * 0x01010101));
  }
}

TEST_F(Streams, TheFirstCallsAreCapturedAndReplayOnNewInput) {
  sums work;
  const lf::gpu gpu{first.get()};
  const graph recorded(first, [&] { work.call(gpu); });
  EXPECT_TRUE(work.are_unwritten());
  for (int seed = 0; seed < 3; ++seed) {
    work.refill(seed);
    for (int replay = 0; replay < 2; ++replay) {
      recorded.replay(first);
      EXPECT_TRUE(work.are_right());
    }
  }
}

TEST_F(Streams, AScanAndWindowsAreCapturedAndReplayOnNewInput) {
  constexpr std::int64_t size = 1'000'003, window = 5000;
  const lf::gpu gpu{first.get()};
  const buffer<float> values(size), running(size), moving(size);
  const graph recorded(first, [&] {
    lf::scan(gpu, values.view(), lf::sum, running.view());
    lf::reduce_windows(gpu, values.view(), {.size = window}, lf::sum, moving.view());
  });
  for (int seed = 0; seed < 3; ++seed) {
    const auto drawn = random_values<float>(size, seed);
    values.write(drawn);
    recorded.replay(first);
    EXPECT_BITS(running.read(size - 1), reference(lf::sum, drawn));
    EXPECT_BITS(moving.read(size - 1),
                reference(lf::sum, std::vector(drawn.end() - window, drawn.end())));
  }
}

TEST_F(Streams, SumsByKeyAreCapturedAndReplayOnNewKeys) {
  constexpr std::int64_t size = 1'000'003, count = 300;
  const lf::gpu gpu{first.get()};
  const auto drawn = random_values<float>(size);
  const buffer<float> values(drawn), totals(count);
  const buffer<int> keys(size);
  const graph recorded(
      first, [&] { lf::reduce_by_key(gpu, values.view(), keys.view(), lf::sum, totals.view()); });
  for (int seed = 0; seed < 3; ++seed) {
    std::vector<int> chosen(size);
    std::vector<float> of_last;
    for (std::int64_t i = 0; i < size; ++i) {
      chosen[i] = static_cast<int>(scramble(i + seed) % count);
      if (chosen[i] == count - 1) of_last.push_back(drawn[i]);
    }
    keys.write(chosen);
    recorded.replay(first);
    EXPECT_BITS(totals.read(count - 1), reference(lf::sum, of_last));
  }
}

TEST_F(Streams, AGraphOutlastsTheExecutorsGrowth) {
  sums work;
  const lf::gpu gpu{first.get()};
  work.refill(1);
  work.call(gpu);
  const graph recorded(first, [&] { work.call(gpu); });
  const buffer<float> one{1};
  const buffer<float> totals(500);
  lf::reduce_axes(gpu, lf::view(one.data(), {500, 1 << 20}, {0, 0}), {1}, lf::sum, totals.view());
  EXPECT_BITS(totals.read(), std::vector(500, 0x1p20F));
  work.refill(2);
  recorded.replay(first);
  EXPECT_TRUE(work.are_right());
}

TEST_F(Streams, AGraphOutlivesItsExecutor) {
#if defined(LF_DETAIL_HIP)
  GTEST_SKIP() << "on HIP an executor must outlive its graphs";
#endif
  sums work;
  std::optional<lf::gpu> gpu(first.get());
  const graph recorded(first, [&] { work.call(*gpu); });
  gpu.reset();
  // These would take over the graph's scratch if it had been freed.
  std::vector<buffer<char>> others;
  for (int power = 8; power < 24; ++power) others.emplace_back(std::size_t{1} << power);
  work.refill(1);
  recorded.replay(second);
  EXPECT_TRUE(work.are_right());
}

TEST_F(Streams, AReplayOnAnotherStreamRunsBesideDirectCalls) {
  sums replayed;
  sums direct;
  const lf::gpu gpu{first.get()};
  for (int seed = 0; seed < 4; ++seed) {
    const graph recorded(first, [&] { replayed.call(gpu); });
    replayed.refill(seed);
    direct.refill(seed + 10);
    for (int round = 0; round < 20; ++round) {
      recorded.replay(second);
      direct.call(gpu);
    }
    EXPECT_TRUE(replayed.are_right());
    EXPECT_TRUE(direct.are_right());
  }
}

#if defined(LF_DETAIL_CUDA)
// The driver's functions, which the runtime finds. Destroying a context frees all its memory.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 4000, cudaEnableDefault));
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...), 0) << name;
}

TEST_F(Streams, AGraphTakesNoScratchOfAContextThatIsGone) {
  for (int seed = 0; seed < 3; ++seed) {
    void* context = nullptr;
    call_driver("cuCtxCreate", &context, 0U, 0);
    {
      // Small buffers take the addresses that the first context's scratch had.
      std::vector<buffer<char>> others;
      for (int i = 0; i < seed * 2048; ++i) others.emplace_back(8192);
      const stream own = make_stream();
      sums work;
      work.refill(seed);
      const lf::gpu gpu{own.get()};
      const graph recorded(own, [&] { work.call(gpu); });
      recorded.replay(own);
      EXPECT_TRUE(work.are_right());
      EXPECT_TRUE(std::ranges::all_of(others, [](const auto& each) { return is_unwritten(each); }));
    }
    call_driver("cuCtxDestroy", context);
  }
}
#endif

TEST_F(Streams, ACallThatWaitsIsRefusedInACapture) {
  sums work;
  const buffer<float> values{1, 2};
  const lf::gpu gpu{first.get()};
  const graph recorded(first, [&] {
    EXPECT_REFUSED("being captured", lf::reduce(gpu, values.view(), lf::sum));
    work.call(gpu);
  });
  work.refill(1);
  recorded.replay(first);
  EXPECT_TRUE(work.are_right());
}

}  // namespace
}  // namespace test
