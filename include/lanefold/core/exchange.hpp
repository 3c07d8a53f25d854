// How ranks join the forests of many outputs. It is the same over MPI and over PyTorch's process
// groups, and needs neither. Host code only.
#pragma once

#include <exception>

#include <lanefold/core/axes_forests.hpp>
#include <lanefold/core/strips.hpp>

namespace lanefold::detail {

/// Two collectives over the host's memory. The ranks' parts of a buffer lie in rank order, with no
/// gaps, and take less than 2^31 bytes together.
class transport {
 public:
  int rank = 0;
  int ranks = 1;
  /// About so many bytes pay for a message's start.
  std::size_t message_bytes = 0;

  /// `all` comes with this rank's part, and leaves with every rank's.
  virtual void all_gather(std::byte* all, std::span<const int> sizes) const = 0;
  /// Sends part r of `from` to rank r, whose bytes arrive as part r of `to`.
  virtual void all_to_all(const std::byte* from, std::span<const int> sent, std::byte* to,
                          std::span<const int> received) const = 0;

 protected:
  ~transport() = default;
};

/// It is the same on every rank.
std::uint64_t digest_of_name(const char* name);

/// What ranks must agree on, as digests, so that it has one size.
struct rank_terms {
  std::uint64_t operation;
  /// The reduced axes, as bits.
  std::uint64_t axes;
  /// The extents, but for the number of rows.
  std::uint64_t shape;
  int64_t keys;

  rank_terms() = default;
  rank_terms(std::uint64_t of_operation, std::span<const int64_t> given_axes,
             std::span<const int64_t> given_shape, int64_t given_keys);
};

/// One collective call. A rank that has failed still makes each collective, or the others would
/// hang, until all have heard of it. Then all throw: that rank its own exception, and the others
/// `std::invalid_argument` if it was one, and else `lf::error`.
class exchange {
 public:
  explicit exchange(const transport& over) : _over(over) {}

  /// Does a step of this rank's own, unless an earlier one has failed.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!_failure) step();
    } catch (...) {
      _failure = std::current_exception();
    }
  }

  /// Gives the number of each rank's first row, and then the number of all. Refuses ranks whose
  /// terms differ.
  std::vector<int64_t> agree(const rank_terms& mine, int64_t rows);

  /// The first of equal strips of a slice, each of whose states take about one round to join. They
  /// then stay in a cache, from the slice to the results.
  strip first_strip(std::span<const int64_t> shape, std::span<const int64_t> axes,
                    std::size_t state_size) const;

  /// Turns `mine`, the forests of this rank's rows, into the roots of all the ranks' rows, whose
  /// `bounds` are as above. They are joined at `host`. `mine` has its shape even after a failure.
  void join(axes_forests& mine, std::span<const int64_t> bounds,
            const axes_forests::home_pointer& host);

  /// For a failure after the last collective.
  void throw_own_failure() const {
    if (_failure) std::rethrow_exception(_failure);
  }

 private:
  class rank_forests;

  /// Throws the failure of a rank, which the others have heard of.
  [[noreturn]] void _throw_failure_of(int rank);
  void _throw_any_failure();
  void _gather_all(axes_forests& mine, const rank_forests& all);
  void _deal_out(axes_forests& mine, const rank_forests& all);

  const transport& _over;
  std::exception_ptr _failure;
};

}  // namespace lanefold::detail
