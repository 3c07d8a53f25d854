#include "cpu/counting_part.hpp"

#include <cstring>

namespace lanefold::detail::python {
namespace {

using namespace on_cpu;

// So the first array of a block of states holds the counts, which have the result's type.
static_assert(offsetof(moments<float>, count) == 0 && offsetof(moments<double>, count) == 0);

class spread_counter final : public part {
 public:
  explicit spread_counter(std::unique_ptr<part> spread)
      : part(spread->is), _spread(std::move(spread)) {}

  void finish(const settings& /*given*/, states roots, int count, void* results) const override {
    const std::size_t size = bytes_of(is.result);
    if (roots.data == nullptr) {
      std::memset(results, 0, count * size);
    } else {
      std::memcpy(results, roots.data + roots.at * size, count * size);
    }
  }

  void reduce(tile& shape, const operand* arrays, states out) const override {
    _spread->reduce(shape, arrays, out);
  }
  void combine(states left, states right, int count) const override {
    _spread->combine(left, right, count);
  }
  void shift(std::byte* /*state*/, int64_t /*distance*/) const override {}
  void as_masked(const std::byte* state, std::byte* to) const override {
    _spread->as_masked(state, to);
  }

 private:
  std::unique_ptr<part> _spread;
};

}  // namespace

std::unique_ptr<part> counting_part(std::unique_ptr<part> spread) {
  return std::make_unique<spread_counter>(std::move(spread));
}

}  // namespace lanefold::detail::python
