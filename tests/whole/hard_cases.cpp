// Faults that users have reported against other reduction libraries.
#include <cmath>
#include <thread>

#include "support/calls.hpp"
#include "support/float_mode.hpp"

namespace test {
namespace {

using std::int16_t, std::int32_t, std::int64_t;

TEST(HardCases, NoFiniteValueStandsForInfinity) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {infinity, infinity}, lf::min), infinity);
    EXPECT_BITS(reduced<float>(on, {-infinity, -infinity}, lf::max), -infinity);
  });
}

TEST(HardCases, NoSentinelEscapes) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {-infinity}, lf::argmax), {-infinity, 0});
    EXPECT_BITS(reduced<std::int8_t>(on, {-128, -128}, lf::argmax), {-128, 0});
    EXPECT_BITS(reduced<float>(on, {not_a_number, not_a_number}, lf::skip_nan(lf::min)),
                not_a_number);
    EXPECT_BITS(reduced<float>(on, {not_a_number, infinity}, lf::skip_nan(lf::min)), infinity);
  });
}

TEST(HardCases, NanWinsWhereverItStands) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {not_a_number, infinity}, lf::argmax), {not_a_number, 0});
    EXPECT_BITS(reduced<float>(on, {infinity, not_a_number}, lf::argmax), {not_a_number, 1});
  });
}

TEST(HardCases, ZerosDoNotDependOnOrder) {
  on_each_executor([](const auto& on) {
    for (const float first : {-0.0F, 0.0F}) {
      EXPECT_BITS(reduced<float>(on, {first, -first}, lf::max), 0.0F);
      EXPECT_BITS(reduced<float>(on, {first, -first}, lf::min), -0.0F);
      EXPECT_BITS(reduced<float>(on, {first, -first}, lf::argmax), {first, 0});
    }
    EXPECT_BITS(reduced<float>(on, {-0.0F, -0.0F}, lf::sum), 0.0F);
  });
}

TEST(HardCases, TiesGoToTheLowestIndex) {
  on_each_executor([](const auto& on) {
    for (const int count : {20, 20'000'000}) {
      EXPECT_BITS(reduced<float>(on, std::vector(count, 7.0F), lf::argmax), {7, 0});
    }
  });
}

TEST(HardCases, TheAccumulatorDoesNotStall) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<lf::bfloat16>(on, std::vector<lf::bfloat16>(512, 1), lf::sum), 512.0F);
    EXPECT_BITS(reduced<float>(on, std::vector(20'000'000, 1.0F), lf::sum), 2e7F);
  });
}

TEST(HardCases, PartialsAreNotNarrowed) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<int32_t>(on, std::vector(4, 1 << 30), lf::sum), int64_t{1} << 32);
  });
}

TEST(HardCases, InitCountsOnce) {
  on_each_executor([](const auto& on) {
    EXPECT_EQ(reduced<int32_t>(on, counting<int32_t>(1'000'000), lf::sum, 100), 500'000'500'100);
  });
}

TEST(HardCases, InitDoesNotPickTheType) {
  on_each_executor(
      [](const auto& on) { EXPECT_BITS(reduced<float>(on, {0.5, 0.5, 0.5}, lf::sum, 0), 1.5F); });
}

TEST(HardCases, ZeroIsNotEveryIdentity) {
  on_each_executor([](const auto& on) {
    EXPECT_EQ(reduced<int16_t>(on, {3, 4, 5}, lf::min), 3);
    EXPECT_EQ(reduced<std::uint32_t>(on, {7, 5}, lf::bit_and), 5U);
    EXPECT_EQ(reduced<std::uint32_t>(on, {}, lf::bit_and), 0xffffffffU);
  });
}

TEST(HardCases, NoResultIsStale) {
  on_each_executor([](const auto& on) {
    const buffer values(counting<int32_t>(1001));
    const buffer<int64_t> total(1);
    lf::reduce_into(on, values.view(), lf::sum, total.data());
    EXPECT_EQ(total.read(0), 501'501);
    lf::reduce_into(on, values.view(0, 0), lf::sum, total.data());
    EXPECT_EQ(total.read(0), 0);
  });
}

TEST(HardCases, LanesAreSignExtended) {
  on_each_executor([](const auto& on) {
    for (int place = 0; place < 16; ++place) {
      auto values = counting<int16_t>(16);
      values[place] = -1;
      EXPECT_EQ(reduced<int16_t>(on, values, lf::min), -1);
    }
  });
}

TEST(HardCases, AlignmentDoesNotChangeTheBits) {
  on_each_executor([](const auto& on) {
    const auto values = random_values<float>(70'001);
    const float aligned = reduced<float>(on, values, lf::sum);
    const buffer<float> room(values.size() + 15);
    for (int offset = 0; offset < 16; ++offset) {
      room.write(values, offset);
      EXPECT_BITS(lf::reduce(on, room.view(offset, std::ssize(values)), lf::sum), aligned);
    }
  });
}

TEST(HardCases, StridesCount) {
  on_each_executor([](const auto& on) {
    const buffer<float> values{8, 10, 1};
    EXPECT_EQ(lf::reduce(on, lf::view(values.data() + 1, {2}, {-1}), lf::min), 8);
    EXPECT_EQ(lf::reduce(on, lf::view(values.data() + 2, {1000}, {0}), lf::sum), 1000);
  });
}

struct keep_right {
  LF_INLINE int32_t operator()(int32_t /*left*/, int32_t right) const { return right; }
};

TEST(HardCases, OrderIsNotAssumedFree) {
  on_each_executor([](const auto& on) {
    EXPECT_EQ(reduced<int32_t>(on, counting<int32_t>(100'000), lf::fold(keep_right{})), 100'000);
    EXPECT_REFUSED("input is empty", reduced<int32_t>(on, {}, lf::fold(keep_right{})));
  });
}

// Under compute-sanitizer's racecheck, give it --force-blocking-launches. Without that, version
// 2025.3 loses track of a launch and hangs in any program whose threads share a stream.
TEST(HardCases, HostThreadsShareAnExecutor) {
  on_each_executor([](const auto& on) {
    const auto work = [&on](int64_t size) {
      const buffer values(counting<int32_t>(size));
      const buffer<int64_t> total(1);
      for (int64_t count = size; count > 10; count = count * 2 / 3) {
        lf::reduce_into(on, values.view(0, count - 1), lf::sum, total.data());
        EXPECT_EQ(lf::reduce(on, values.view(0, count), lf::sum), count * (count + 1) / 2);
        EXPECT_EQ(total.read(0), count * (count - 1) / 2);
      }
    };
    std::vector<std::thread> threads(8);
    for (int k = 0; k < 8; ++k) threads[k] = std::thread(work, 70'001 * (k + 1));
    for (std::thread& thread : threads) thread.join();
  });
}

TEST(HardCases, VarianceDoesNotCancel) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {10000, 10001, 10002}, lf::variance), 2.0F / 3);
  });
}

TEST(HardCases, VarianceIsNanWhereverAnInfinityStands) {
  on_each_executor([](const auto& on) {
    for (const int size : {1, 2, 3, 4, 7, 16, 17, 64, 1024, 8193}) {
      for (const int place : {0, size / 2 - 1, size / 2, size - 2, size - 1}) {
        auto values = counting<float>(size);
        values[std::max(place, 0)] = place % 2 == 0 ? -infinity : infinity;
        EXPECT_BITS(reduced<float>(on, values, lf::variance), not_a_number)
            << place << " of " << size;
      }
    }
    EXPECT_BITS(reduced<float>(on, {-3e38F, 3e38F}, lf::variance), infinity);
  });
}

TEST(HardCases, AMeanMeetsInfinity) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {infinity, 1, 2}, lf::mean), infinity);
  });
}

TEST(HardCases, TheNormNeitherOverflowsNorUnderflows) {
  on_each_executor([](const auto& on) {
    const auto ulp = [](double x) { return std::nextafter(x, HUGE_VAL) - x; };
    EXPECT_NEAR(reduced<double>(on, {3e200, 4e200}, lf::norm2), 5e200, ulp(5e200));
    EXPECT_NEAR(reduced<double>(on, {3e-200, 4e-200}, lf::norm2), 5e-200, ulp(5e-200));
  });
}

TEST(HardCases, LogsumexpDoesNotSubtractInfinities) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {-infinity, -infinity}, lf::logsumexp), -infinity);
    EXPECT_BITS(reduced<float>(on, {infinity, 1, infinity}, lf::logsumexp), infinity);
  });
}

TEST(HardCases, SubnormalsCountWhereTheCallerFlushesThem) {
  on_each_executor([](const auto& on) {
    const odd_float_mode mode;
    EXPECT_BITS(reduced<float>(on, {0x1p-149F, 0x1p-149F}, lf::sum), 0x1p-148F);
    EXPECT_BITS(reduced<double>(on, {0x1p-1074, 0x1p-1074}, lf::sum), 0x1p-1073);
  });
}

}  // namespace
}  // namespace test
