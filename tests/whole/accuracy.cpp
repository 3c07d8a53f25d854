// The operators whose bits are the library's own choice are near the true values.
#include <cmath>
#include <filesystem>
#include <fstream>

#include "support/big_sum.hpp"
#include "support/calls.hpp"

namespace test {
namespace {

struct summary {
  long double mean;
  long double deviation;
};

/// Two passes in extended precision, about the first value, with a correction of 1.
template <class T>
summary summarise(const std::vector<T>& values) {
  const long double first = values[0];
  const auto count = static_cast<long double>(values.size());
  long double offset = 0;
  for (const T x : values) offset += x - first;
  offset /= count;
  long double squares = 0;
  for (const T x : values) squares += (x - first - offset) * (x - first - offset);
  return {first + offset, std::sqrt(squares / (count - 1))};
}

double relative_error(long double found, long double truth) {
  return static_cast<double>(std::abs(found / truth - 1));
}

/// Within one digit of what exact arithmetic on the same doubles reaches, of the 15 certified.
void check_certified(const std::vector<double>& values, summary certified) {
  const summary best = summarise(values);
  const auto allowed = [](long double reached, long double truth) {
    return 10 * std::max(relative_error(reached, truth), 1e-15);
  };
  on_each_executor([&](const auto& on) {
    const auto [mean, deviation] = reduced<double>(on, values, lf::fuse(lf::mean, lf::stddev(1)));
    EXPECT_LE(relative_error(mean, certified.mean), allowed(best.mean, certified.mean));
    EXPECT_LE(relative_error(deviation, certified.deviation),
              allowed(best.deviation, certified.deviation));
  });
}

TEST(Nist, ConstructedSets) {
  check_certified({10000001, 10000003, 10000002}, {10000002, 1});
  for (const std::string whole : {"1", "1000000", "10000000"}) {
    SCOPED_TRACE(whole);
    std::vector values{std::stod(whole + ".2")};
    for (int k = 0; k < 1000; ++k) values.push_back(std::stod(whole + (k % 2 == 0 ? ".1" : ".3")));
    check_certified(values, {std::stold(whole + ".2"), 0.1L});
  }
}

TEST(Nist, PublishedFiles) {
  const char* chosen = std::getenv("LANEFOLD_NIST_DIR");
  const std::filesystem::path folder = chosen != nullptr ? chosen : LANEFOLD_NIST_DIR;
  if (!std::filesystem::is_directory(folder)) {
    GTEST_SKIP() << "set LANEFOLD_NIST_DIR to a folder of NIST's univariate reference datasets";
  }
  for (const std::string name :
       {"Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"}) {
    SCOPED_TRACE(name);
    std::ifstream file(folder / (name + ".dat"));
    summary certified{};
    std::size_t count = 0;
    for (std::string line; std::getline(file, line) && !line.starts_with("-----");) {
      const std::string field = line.substr(line.rfind(':') + 1);
      if (line.starts_with("Sample Mean")) certified.mean = std::stold(field);
      if (line.starts_with("Sample Standard")) certified.deviation = std::stold(field);
      if (line.starts_with("Number of Observations")) count = std::stoul(field);
    }
    std::vector<double> values;
    for (double x = 0; file >> x;) values.push_back(x);
    ASSERT_GT(count, 0U);
    ASSERT_EQ(values.size(), count);
    check_certified(values, certified);
  }
}

TEST(Accuracy, VarianceOfAConstantIsZero) {
  on_each_executor([](const auto& on) {
    for (const float constant : {0.1F, -3e38F, 1e-44F}) {
      for (const int count : {1, 3, 768, 100'003}) {
        EXPECT_BITS(reduced<float>(on, std::vector(count, constant), lf::variance), 0.0F);
      }
    }
  });
}

TEST(Accuracy, VarianceBesideALargeMean) {
  on_each_executor([](const auto& on) {
    for (int seed = 0; seed < 20; ++seed) {
      auto values = random_values<float>(768, seed);
      for (float& x : values) x = 10000 + x / 1600;
      const long double deviation = summarise(values).deviation;
      EXPECT_LE(relative_error(reduced<float>(on, values, lf::variance(1)), deviation * deviation),
                1e-5);
    }
  });
}

TEST(Accuracy, SumErrorGrowsWithTheLogarithm) {
  on_each_executor([](const auto& on) {
    auto values = random_values<float>(1 << 20);
    big_sum exact;
    for (float& x : values) exact.add(x = std::abs(x));
    EXPECT_LE(relative_error(reduced<float>(on, values, lf::sum), exact.rounded<double>()),
              20 * 0x1p-24);
    EXPECT_LE(
        relative_error(reduced<float>(on, values, lf::any_order(lf::sum)), exact.rounded<double>()),
        1e-4);
  });
}

TEST(Accuracy, NormAtAnyScale) {
  on_each_executor([](const auto& on) {
    for (int exponent = -1010; exponent <= 1010; exponent += 5) {
      auto values = random_values<double>(99, exponent + 2000);
      long double squares = 0;
      for (double& x : values) {
        squares += static_cast<long double>(x) * x;
        x = std::ldexp(x, exponent);
      }
      ASSERT_LE(relative_error(reduced<double>(on, values, lf::norm2),
                               std::ldexp(std::sqrt(squares), exponent)),
                5 * 0x1p-53)
          << exponent;
    }
  });
}

template <class T>
void check_logsumexp() {
  on_each_executor([](const auto& on) {
    for (const int count : {1, 2, 33, 1000, 100'003}) {
      for (const T shift : {T{20}, T{-5000}, T{5000}}) {
        auto values = random_values<T>(count);
        long double total = 0;
        for (T& x : values) total += std::exp(static_cast<long double>(x += shift) - shift);
        EXPECT_LE(relative_error(reduced<T>(on, values, lf::logsumexp), shift + std::log(total)),
                  4 * std::numeric_limits<T>::epsilon());
      }
    }
    // What is far below the largest value still counts.
    const T farthest = -std::log(std::numeric_limits<T>::min());
    const int steps = static_cast<int>(std::log(farthest * 4) / std::log(1.37));
    for (int step = 0; step <= steps; ++step) {
      const auto below = static_cast<T>(std::pow(1.37, step) / 4);
      for (const int others : {1, 70}) {
        std::vector<T> values(others + 1, -below);
        values[others / 2] = 0;
        EXPECT_LE(relative_error(reduced<T>(on, values, lf::logsumexp),
                                 std::log1p(others * std::exp(-static_cast<long double>(below)))),
                  4 * std::numeric_limits<T>::epsilon())
            << below;
      }
    }
    EXPECT_BITS(reduced<T>(on, {}, lf::logsumexp), T{-infinity});
    EXPECT_BITS(reduced<T>(on, {1, -not_a_number, infinity}, lf::logsumexp), T{not_a_number});
  });
}

TEST(Accuracy, LogsumexpOfFloats) { check_logsumexp<float>(); }
TEST(Accuracy, LogsumexpOfDoubles) { check_logsumexp<double>(); }

}  // namespace
}  // namespace test
