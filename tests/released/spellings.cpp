// A program written against the first release. It must compile and pass for good, so no change may
// edit it: a test holds its checksum.
// clang-format off
#include <cstdint>
#include <cstdio>
#include <complex>
#include <span>
#include <stdexcept>
#include <vector>

#include <lanefold/kernel.hpp>
#include <lanefold/lanefold.hpp>
#include <lanefold/operators.hpp>
#include <lanefold/sim.hpp>
#if __has_include(<mpi.h>)
#include <lanefold/mpi.hpp>
#endif

namespace lf = lanefold;

namespace {

int failures = 0;
#define CHECK(...) (failures += (__VA_ARGS__) ? 0 : std::printf("line %d fails\n", __LINE__))

struct rises {
  struct state { float first, last; int count; };
  static constexpr bool order_free = false;
  LF_HOST_DEVICE state lift(float x, std::int64_t /*index*/) const { return {x, x, 0}; }
  LF_HOST_DEVICE state combine(state a, state b) const {
    return {a.first, b.last, a.count + b.count + (a.last < b.first ? 1 : 0)};
  }
  LF_INLINE int finish(state all) const { return all.count; }
};
static_assert(lf::operator_for<rises, float> && lf::max_rank == 32);

/// The result of `op` over two values, through its own members.
template <class T, class Op>
lf::result_t<Op, T> of_two(const Op& op, T a, T b) {
  const lf::state_t<Op, T> both = op.combine(op.lift(a, 0), op.lift(b, 1));
  return op.finish(op.combine(op.template identity<T>(), both));
}

void operators() {
  CHECK(of_two(lf::sum, 3, 4) == 7 && of_two(lf::prod, 3, 4) == 12);
  CHECK(of_two(lf::sum_as<double>, 3, 4) == 7 && of_two(lf::prod_as<double>, 3, 4) == 12);
  CHECK(of_two(lf::exact_sum, 3.F, 4.F) == 7 && of_two(lf::sum_squares, 3, 4) == 25);
  CHECK(of_two(lf::min, 3, 4) == 3 && of_two(lf::max, 3, 4) == 4 && of_two(lf::max_abs, -5, 4) == 5);
  const lf::bounds<int> ends = of_two(lf::minmax, 3, 4);
  const lf::indexed<int> least = of_two(lf::argmin, 4, 3);
  CHECK(ends.min == 3 && ends.max == 4 && least.value == 3 && least.index == 1);
  CHECK(lf::get<1>(of_two(lf::argmax, 4, 3)) == 0 && of_two(lf::count_nonzero, 0, 4) == 1);
  CHECK(of_two(lf::any, 0, 4) && !of_two(lf::all, 0, 4));
  CHECK(of_two(lf::bit_and, 3, 6) == 2 && of_two(lf::bit_or, 3, 6) == 7 && of_two(lf::bit_xor, 3, 6) == 5);
  CHECK(of_two(lf::mean, 1, 5) == 3 && of_two(lf::variance(1), 1, 5) == 8 && of_two(lf::stddev, 1, 5) == 2);
  CHECK(of_two(lf::norm2, 3, 4) == 5 && of_two(lf::logsumexp, 1000.0, 0.0) == 1000);
  CHECK(of_two(lf::skip_nan(lf::any_order(lf::sum)), lf::float16(1), lf::float16(2)) == 3);
  const auto twice = [](auto x) { return 2 * x; };
  CHECK(of_two(lf::then(lf::map(twice, lf::sum), twice), 1, 2) == 12);
  const lf::tuple<int, int> parts = of_two(lf::fuse(lf::min, lf::max), 3, 4);
  CHECK(lf::get<1>(parts) == 4 && lf::bfloat16(1).bits == 0x3f80);
  const lf::complex<float> z = std::complex<float>(1, 2);
  CHECK(conj(z) * z - z + z == lf::complex<float>(5) && z.re == z.real() && z.im == z.imag());
}

void calls() {
  const lf::cpu cpu{.threads = 2};
  const std::vector<float> values{1, 5, 2, 4, 3, 6};
  const std::vector<int> offsets{0, 2, 6};
  const bool keep[] = {true, false, true, false, true, false};
  std::vector<float> two(2);
  std::int64_t places[2] = {};
  CHECK(lf::reduce(cpu, values, lf::sum, 100) == 121 && lf::reduce(cpu, values, rises{}) == 3);
  CHECK(lf::reduce(cpu, lf::where(keep, values), lf::sum) == 6);
  CHECK(lf::reduce(cpu, lf::zip(std::vector<float>(6, 2), std::span(values)), lf::dot) == 42);
  CHECK(lf::reduce(cpu, lf::generate(4, [](std::int64_t i) { return i; }), lf::sum) == 6);
  CHECK(lf::reduce(cpu, values, lf::fold([](float a, float) { return a; }, 0.F)) == 1);
  lf::reduce_into(cpu, lf::view(values.data(), 3), lf::sum, two.data());
  CHECK(two[0] == 8);
  const lf::view<const float> matrix = lf::view(values.data(), {2, 3}, {3, 1});
  CHECK(matrix.rank() == 2 && matrix.size() == 6 && matrix.extent(0) == *matrix.shape());
  CHECK(matrix.stride(0) == *matrix.strides() && matrix.data() == values.data());
  lf::reduce_axes(cpu, matrix, {-1}, lf::argmax, lf::outputs(lf::discard, places));
  CHECK(places[0] == 1 && places[1] == 2);
  lf::reduce_segments(cpu, values, offsets, lf::sum, two);
  CHECK(two[0] == 6 && two[1] == 15);

  lf::accumulator<float, decltype(lf::sum)> front{lf::sum}, back{lf::sum, {.offset = 2}};
  front.add(cpu, std::span(values).first(2));
  back.add(cpu, std::span(values).subspan(2));
  front.merge(back);
  CHECK(front.result() == 21 && front.result(1) == 22 && front.offset() == 0 && front.size() == 6);
  try {
    CHECK(lf::reduce(lf::cpu{-1}, values, lf::sum) < 0);
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch)
  }
  static_assert(std::is_base_of_v<std::runtime_error, lf::error>);
}

struct kernel {
  const int* values;
  std::int64_t* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.template block<64>();
    const auto four = lf::split<4>(t.wave());
    int& first = lf::shared<int, kernel>(t);
    if (block.rank() == 0) first = 7;
    block.sync();
    const lf::array<int, 2> two{1, 1};
    std::int64_t total = lf::reduce(block, two, lf::sum, first);
    total += lf::reduce(four, lf::where(four.rank() < 3, 1), lf::sum);
    total += lf::reduce(lf::split(t.wave(), 2), lf::view(values, 3), lf::sum);
    total += lf::shuffle(four, 1, 0) + lf::shuffle_up(four, 1, 1) + lf::shuffle_down(four, 1, 1);
    total += lf::shuffle_xor(four, 1, 1) + static_cast<int>(lf::ballot(four, true));
    total += t.block().count() + four.size() + block.wave_count() + block.wave_index();
    if (t.index() == 0) *out = total + t.block_index() + t.block_count() + block.wave().rank();
  }
};

void kernels() {
  const int values[] = {1, 2, 3};
  std::int64_t total = 0;
  lf::launch(lf::sim{.wave_size = 64, .seed = 7, .processors = 2}, 1, 64, kernel{values, &total});
  CHECK(total == 135 + 3 + 6 + 3 + 16 + 69 + 1);

  using lanes = lf::simd<int, 4>;
  const lanes v = lanes::load_partial(values, 3) * 2 + lanes::generate([](int i) { return i; });
  const lf::mask<4> large = v > 2 && lf::mask<4>::first(3);
  CHECK(lf::reduce(v, lf::sum) == 18 && lf::reduce(lf::where(large, v), lf::min) == 5);
  CHECK(large.count() == 2 && large == lf::mask<4>::from_bits(6) && lf::select(large, v, 0)[3] == 0);
}

#if __has_include(<mpi.h>)
[[maybe_unused]] float over_ranks(const std::vector<float>& mine) {
  return lf::reduce(lf::mpi{MPI_COMM_WORLD, lf::cpu{}, 0}, mine, lf::sum);
}
#endif
#if defined(LF_HAS_GPU)
[[maybe_unused]] float on_gpu(lf::gpu::stream_type stream, const float* values) {
  const lf::gpu gpu = lf::gpu::available() ? lf::gpu{stream} : lf::gpu{};
  gpu.wait();
  return gpu.stream() == stream ? lf::reduce(gpu, lf::view(values, gpu.wave_size()), lf::sum) : 0;
}
#endif

}  // namespace

#if defined(LF_HAS_GPU)
__global__ void own_kernel(std::int64_t* out) {
  *out = lf::reduce(lf::this_wave(), 1, lf::sum) + lf::this_block().count() + lf::this_block<64>().rank();
}
#endif

int main() {
  operators();
  calls();
  kernels();
  return failures == 0 ? 0 : 1;
}
