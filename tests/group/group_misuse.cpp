// Constant widths and block sizes that must not compile.
#include <lanefold/sim.hpp>

namespace lf = lanefold;

// A launch on `lf::sim` would give each error once for each wave size.
void kernel(lf::detail::thread<lf::detail::sim_port<32>> t) {
  lf::split<4>(lf::split<32>(t.wave())).sync();
  t.block<1024>().sync();
#ifdef WIDTH_ZERO  // error: a width is a power of two
  lf::split<0>(t.wave());
#endif
#ifdef WIDTH_NOT_A_POWER  // error: a width is a power of two
  lf::split<12>(t.wave());
#endif
#ifdef WIDTH_OVER_THE_WAVE  // error: a width may not exceed
  lf::split<128>(t.wave());
#endif
#ifdef WIDTH_OVER_THE_GROUP  // error: a width may not exceed
  lf::split<16>(lf::split<8>(t.wave()));
#endif
#ifdef BLOCK_EMPTY  // error: a block has 1 to 1024 threads
  t.block<0>();
#endif
#ifdef BLOCK_TOO_LARGE  // error: a block has 1 to 1024 threads
  t.block<1025>();
#endif
#ifdef THREE_VALUES  // error: a thread gives 1, 2, 4
  lf::reduce(t.wave(), lf::array<int, 3>{}, lf::sum);
#endif
#ifdef SCAN_A_RANGE  // error: a group scans its threads' values
  lf::scan(t.wave(), lf::view(static_cast<const int*>(nullptr), 3), lf::sum);
#endif
#ifdef NO_FIRST_OUTPUT  // error: an exclusive scan starts with the result of nothing
  lf::exclusive_scan(t.wave(), 1, lf::fold([](int a, int b) { return a + b; }));
#endif
#ifdef ATOMIC_FLOAT  // error: atomics take integers
  lf::atomic_add(&lf::shared<float>(t), 1);
#endif
#ifdef SHUFFLE_A_STRING  // error: only trivially copyable types move between lanes
  lf::shuffle(t.wave(), std::string(), 0);
#endif
}
