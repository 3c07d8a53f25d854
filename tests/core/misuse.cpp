// Misuses that must be one readable compile error.
#include <deque>
#include <functional>
#include <list>
#include <ranges>
#include <string>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

struct inputs {
  std::vector<float> floats;
  std::vector<int> integers;
  std::vector<lf::complex<float>> complex;
  std::vector<std::string> strings;
  const std::vector<float> constant;
};

void misuse([[maybe_unused]] inputs& x) {
  [[maybe_unused]] const lf::cpu cpu;
  [[maybe_unused]] const auto add = [](float a, float b) { return a + b; };
#ifdef FUNCTION_AS_OPERATOR  // error: for a binary function, write lf::fold(f)
  lf::reduce(cpu, x.floats, add);
#endif
#ifdef INIT_OF_MEAN  // error: this operator takes no init
  lf::reduce(cpu, x.floats, lf::mean, 1);
#endif
#ifdef INIT_OF_ARGMAX  // error: this operator takes no init
  lf::reduce(cpu, x.floats, lf::argmax, 1);
#endif
#ifdef MASK_WITHOUT_IDENTITY  // error: a mask may leave nothing
  lf::reduce(cpu, lf::where(x.integers, x.floats), lf::fold(add));
#endif
#ifdef SEGMENTS_WITHOUT_IDENTITY  // error: a segment may be empty
  lf::reduce_segments(cpu, x.constant, x.integers, lf::fold(add), x.floats);
#endif
#ifdef MAX_OF_COMPLEX  // error: complex numbers have no order
  lf::reduce(cpu, x.complex, lf::max);
#endif
#ifdef LOGSUMEXP_OF_COMPLEX  // error: logsumexp needs real numbers
  lf::reduce(cpu, x.complex, lf::logsumexp);
#endif
#ifdef BITS_OF_FLOATS  // error: bit operations need integers
  lf::reduce(cpu, x.floats, lf::bit_or);
#endif
#ifdef WEIGHTED_WITHOUT_ZIP  // error: weighted reduces values with real weights
  lf::reduce(cpu, x.floats, lf::weighted(lf::mean));
#endif
#ifdef WEIGHTED_MAX  // error: weighted takes sums, means
  lf::reduce(cpu, lf::zip(x.floats, x.floats), lf::weighted(lf::max));
#endif
#ifdef COVARIANCE_OF_COMPLEX  // error: reduce pairs of real numbers
  lf::reduce(cpu, lf::zip(x.complex, x.complex), lf::covariance);
#endif
#ifdef DOT_WITHOUT_ZIP  // error: give it lf::zip(a, b)
  lf::reduce(cpu, x.floats, lf::dot);
#endif
#ifdef STRINGS  // error: must be trivially copyable
  lf::reduce(cpu, x.strings, lf::sum);
#endif
#ifdef LIST  // error: a range needs a size and random access
  lf::reduce(cpu, std::list<float>(), lf::sum);
#endif
#ifdef FILTERED_RANGE  // error: a range needs a size and random access
  lf::reduce(cpu, x.floats | std::views::filter([](float a) { return a > 0; }), lf::mean);
#endif
#ifdef DEQUE_AS_OUTPUT  // error: an output is a pointer, a view
  lf::reduce_into(cpu, x.floats, lf::sum, std::deque<float>(1));
#endif
#ifdef DEQUE_AS_OFFSETS  // error: offsets are a view or a contiguous range
  lf::reduce_segments(cpu, x.constant, std::deque<int>(1), lf::sum, x.floats);
#endif
#ifdef STANDARD_FUNCTION_AS_OPERATOR  // error: for a binary function, write lf::fold(f)
  x.floats[0] = lf::reduce(cpu, x.floats, std::plus<>{});
#endif
#ifdef INIT_BEFORE_OPERATOR  // error: the operator comes before the init
  x.floats[0] = lf::reduce(cpu, x.floats, 0.F, lf::sum);
#endif
#ifdef INIT_BEFORE_FUNCTION  // error: the operator comes before the init
  x.floats[0] = lf::reduce(cpu, x.floats, 0, std::plus<>{});
#endif
#ifdef STATISTICS_OF_A_STRUCT  // error: mean needs numbers
  lf::reduce(cpu, std::vector<lf::array<int, 2>>(), lf::mean);
#endif
#ifdef SUM_OF_A_STRUCT  // error: a sum needs a type with +
  lf::reduce(cpu, std::vector<lf::array<int, 3>>(), lf::sum);
#endif
#ifdef CHUNK_OF_ANOTHER_TYPE  // error: must have the accumulator's type
  lf::accumulator<double, decltype(lf::sum)>{}.add(cpu, x.floats);
#endif
#ifdef FLOAT_MASK  // error: a mask holds bools or integers
  lf::reduce(cpu, lf::where(x.floats, x.floats), lf::sum);
#endif
#ifdef FLOAT_OFFSETS  // error: offsets are integers
  lf::reduce_segments(cpu, x.integers, x.constant, lf::sum, x.floats);
#endif
#ifdef CONST_OUTPUT  // error: an output cannot be const
  lf::reduce_into(cpu, x.floats, lf::sum, x.constant);
#endif
#ifdef TOO_FEW_OUTPUTS  // error: one entry for each part
  lf::reduce_into(cpu, x.constant, lf::argmax, lf::outputs(x.floats));
#endif
}
