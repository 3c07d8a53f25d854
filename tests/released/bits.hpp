// The bits that the released operators give, as digests over a seeded grid of shapes.
//
// bits.txt has a line for each element type and operator: one digest of finite data, and one of
// data with NaNs, infinities and signed zeros. A line changes only to correct a wrong value. This
// file makes its own data, so that no change to tests/support can move a digest. tests/grid runs
// it, and has compiled the same loops already.
#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <functional>
#include <memory>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace released {

namespace lf = lanefold;
using std::int64_t, std::uint64_t;

inline constexpr int64_t data_size = 70'001;
enum class data { ordinary, near_one, special };

template <class T>
concept complex = requires(T z) { z.im; };

template <class T>
T draw(std::mt19937_64& source, data kind) {
  if constexpr (complex<T>) {
    const auto re = draw<typename T::value_type>(source, kind);
    const auto im = draw<typename T::value_type>(source, kind);
    return {re, kind == data::near_one ? im / 256 : im};
  } else if constexpr (std::is_integral_v<T>) {
    const uint64_t bits = source();
    if (kind == data::special) return static_cast<T>(bits % 3 - 1);
    return static_cast<T>(kind == data::near_one    ? bits | 1
                          : std::is_same_v<T, bool> ? bits & 1
                                                    : bits);
  } else {
    const uint64_t bits = source();
    const double specials[] = {0.0, -0.0, HUGE_VAL, -HUGE_VAL, NAN};
    if (kind == data::special && bits % 16 == 0) return static_cast<T>(specials[bits / 16 % 5]);
    const uint64_t sign = uint64_t{1} << 63, one = uint64_t{1023} << 52;
    const uint64_t kept =
        kind == data::near_one ? (uint64_t{1} << 44) - 1 : (uint64_t{1} << 54) - 1;
    return static_cast<T>(std::bit_cast<double>((bits & (sign | kept)) + one));
  }
}

/// FNV-1a over the bytes of results, less the padding between their parts.
struct digest {
  uint64_t hash = 0xcbf29ce484222325U;

  [[gnu::noinline]] void add_bytes(const void* object, std::size_t size) {
    for (std::size_t k = 0; k < size; ++k) {
      hash = (hash ^ static_cast<const unsigned char*>(object)[k]) * 0x100000001b3U;
    }
  }
  template <int Part = 0, class Result>
  void add(const Result& result) {
    if constexpr (requires { lf::get<Part>(result); }) {
      add(lf::get<Part>(result));
      add<Part + 1>(result);
    } else if constexpr (Part == 0) {
      add_bytes(&result, sizeof result);
    }
  }
};

/// A view's place in the data.
struct layout {
  int64_t first;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

inline std::vector<layout> layouts() {
  std::vector<layout> all;
  for (const int64_t size : {0, 1, 2, 3, 7, 16, 33, 100, 257, 1000, 4099, 70'001}) {
    all.push_back({0, {size}, {1}});
  }
  for (int64_t first = 0; first < 200; first += 2) all.push_back({first, {2 + first % 3}, {1}});
  all.push_back({9000, {4001}, {-2}});
  // Over several axes, the order follows the strides for some operators and not for others.
  all.push_back({0, {37, 50}, {50, 1}});
  all.push_back({0, {50, 37}, {1, 50}});
  all.push_back({5, {3, 20, 9}, {20, 1, 100}});
  return all;
}

/// Expects bits.txt to have the line for `name`. `reduce` adds the results over one layout.
inline void expect_line(const std::string& name,
                        const std::function<void(digest&, data, const layout&)>& reduce) {
  static const std::set<std::string> stored = [] {
    std::set<std::string> lines;
    std::ifstream file(LANEFOLD_RELEASED_BITS);
    for (std::string line; std::getline(file, line);) lines.insert(line);
    return lines;
  }();
  digest finite, special;
  for (const layout& at : layouts()) {
    reduce(finite, data::ordinary, at);
    reduce(finite, data::near_one, at);
    reduce(special, data::special, at);
  }
  std::ostringstream line;
  line << name << std::hex << ' ' << finite.hash << ' ' << special.hash;
  EXPECT_TRUE(stored.contains(line.str())) << "these are not the released bits: " << line.str();
}

template <class T>
class operators_over {
 public:
  explicit operators_over(std::string type) : _type(std::move(type)) {
    std::mt19937_64 source(2026);
    for (int64_t i = 0; i < 3 * data_size; ++i) {
      _values[i] = draw<T>(source, static_cast<data>(i / data_size));
    }
    for (int64_t i = 0; i < data_size; ++i) _keep[i] = source() % 4 != 0;
  }

  void check() const {
    _whole("sum", lf::sum);
    _whole("prod", lf::prod);
    _whole("sum_squares", lf::sum_squares);
    _whole("exact_sum", lf::exact_sum);
    _whole("mean", lf::mean);
    _whole("variance", lf::variance);
    _whole("stddev(1)", lf::stddev(1));
    _whole("norm2", lf::norm2);
    _whole("any", lf::any);
    _whole("all", lf::all);
    _whole("count_nonzero", lf::count_nonzero);
    expect_line(_type + " dot", [&](digest& results, data kind, const layout& at) {
      results.add(
          lf::reduce(lf::cpu{}, lf::zip(_view(kind, at), _view(data::ordinary, at)), lf::dot));
    });
    if constexpr (!complex<T>) {
      _whole("logsumexp", lf::logsumexp);
      _whole("sum_as<double>", lf::sum_as<double>);
      _whole("min", lf::min);
      _whole("max", lf::max);
      _whole("minmax", lf::minmax);
      _whole("max_abs", lf::max_abs);
      _whole("argmin", lf::argmin);
      _whole("argmax", lf::argmax);
    }
    if constexpr (std::is_integral_v<T>) {
      _whole("bit_and", lf::bit_and);
      _whole("bit_or", lf::bit_or);
      _whole("bit_xor", lf::bit_xor);
      _fused(lf::fuse(lf::sum, lf::min, lf::argmax, lf::bit_xor));
    } else if constexpr (complex<T>) {
      _whole("skip_nan(mean)", lf::skip_nan(lf::mean));
      _fused(lf::fuse(lf::sum, lf::prod, lf::variance));
    } else {
      _whole("skip_nan(mean)", lf::skip_nan(lf::mean));
      _whole("skip_nan(max)", lf::skip_nan(lf::max));
      _fused(lf::fuse(lf::sum, lf::max, lf::argmin, lf::variance, lf::exact_sum));
    }
    if constexpr (std::is_same_v<T, float>) _whole("prod_as<double>", lf::prod_as<double>);
  }

 private:
  lf::view<const T> _view(data kind, const layout& at) const {
    return {&_values[static_cast<int>(kind) * data_size + at.first], at.shape, at.strides};
  }

  template <class Op>
  void _whole(const char* name, const Op& op) const {
    expect_line(_type + ' ' + name, [&](digest& results, data kind, const layout& at) {
      results.add(lf::reduce(lf::cpu{}, _view(kind, at), op));
    });
  }

  /// With a mask, along each axis, and in segments.
  template <class Op>
  void _fused(const Op& op) const {
    expect_line(_type + " where", [&](digest& results, data kind, const layout& at) {
      const lf::view<const bool> keep(&_keep[at.first], at.shape, at.strides);
      results.add(lf::reduce(lf::cpu{}, lf::where(keep, _view(kind, at)), op));
    });
    expect_line(_type + " axes", [&](digest& results, data kind, const layout& at) {
      for (std::size_t axis = 0; axis < at.shape.size(); ++axis) {
        std::vector<int64_t> shape = at.shape;
        shape[axis] = 1;
        std::vector<lf::result_t<Op, T>> found(lf::view<T>(nullptr, shape).size());
        lf::reduce_axes(lf::cpu{}, _view(kind, at), {axis}, op, lf::view(found.data(), shape));
        for (const auto& each : found) results.add(each);
      }
    });
    expect_line(_type + " segments", [&](digest& results, data kind, const layout& at) {
      if (at.shape.size() != 1) return;
      std::vector<int64_t> offsets{0, 0};
      while (offsets.back() * 3 / 2 < at.shape[0]) offsets.push_back(offsets.back() * 3 / 2 + 1);
      std::vector<lf::result_t<Op, T>> found(offsets.size() - 1);
      lf::reduce_segments(lf::cpu{}, _view(kind, at), offsets, op, found);
      for (const auto& each : found) results.add(each);
    });
  }

  std::string _type;
  std::unique_ptr<T[]> _values = std::make_unique<T[]>(3 * data_size);
  std::unique_ptr<bool[]> _keep = std::make_unique<bool[]>(data_size);
};

}  // namespace released
