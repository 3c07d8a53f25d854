#include "cpu/budget.hpp"

#include "cpu/pool.hpp"

namespace lanefold::detail::on_cpu {

int threads_worth(int64_t worth, int most_threads) {
  if (worth <= 1) return 1;
  if (most_threads != 0) return at_most(worth, most_threads);
  // Waking a thread takes as long as reading eight such amounts. Once one is awake, each call
  // wakes one more.
  const int awake = awake_helpers();
  const int64_t wanted =
      greater<int64_t>(worth / 8, awake == 0 ? 1 : lesser<int64_t>(worth, awake + 2));
  return wanted == 1 ? 1 : at_most(wanted, default_threads());
}

int threads_for(const job& work, int64_t values) {
  return threads_worth(values / divide_up(64 << 10, work.needs.pass_bytes), work.threads);
}

int64_t scratch_limit(const job& work, int64_t values) {
  int64_t size = 0;
  for (int a = 0; a < work.inputs; ++a) size += work.input[a].element_size;
  return lesser<int64_t>(values / 100, INT32_MAX) * size + (7 << 19);
}

int threads_that_fit(const job& work, int64_t values, int threads, int64_t bytes) {
  return threads == 1 ? 1
                      : at_most(greater<int64_t>(scratch_limit(work, values) / bytes, 1), threads);
}

}  // namespace lanefold::detail::on_cpu
