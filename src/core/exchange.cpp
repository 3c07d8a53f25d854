// With few outputs every rank gathers all the forests, and joins them itself. Many are dealt out in
// rounds. With 3 ranks and 10 outputs in batches of 2, the first round gives outputs 0 and 1 to
// rank 0, 2 and 3 to rank 1, and 4 and 5 to rank 2. Each joins the three forests of its own, and
// then all gather those six roots. The second round has batches of 2, 2 and none.
#include <algorithm>
#include <climits>
#include <cstring>
#include <string_view>
#include <utility>

#include <lanefold/core/exchange.hpp>
#include <lanefold/core/forest.hpp>
#include <lanefold/core/packet.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

/// All the ranks' states are gathered if they take at most this.
constexpr int64_t most_gathered_bytes = 64 << 10;
/// A round brings a rank at most this, unless one output's states take more.
constexpr int64_t most_round_bytes = 64 << 20;

/// FNV-1a.
template <class Range>
uint64_t digest_of(const Range& all) {
  uint64_t digest = 0xcbf29ce484222325;
  for (const auto each : all) digest = (digest ^ static_cast<uint64_t>(each)) * 0x100000001b3;
  return digest;
}

int64_t round_bytes(const transport& over) {
  return lesser(most_round_bytes, static_cast<int64_t>(over.message_bytes) * over.ranks);
}

struct opening {
  rank_terms terms;
  /// Negative on a rank that has failed.
  int64_t rows;
};

}  // namespace

uint64_t digest_of_name(const char* name) { return digest_of(std::string_view(name)); }

rank_terms::rank_terms(uint64_t of_operation, std::span<const int64_t> given_axes,
                       std::span<const int64_t> given_shape, int64_t given_keys)
    : operation(of_operation), keys(given_keys) {
  const auto rank = static_cast<int>(given_shape.size());
  int64_t others[max_rank];
  std::ranges::copy(given_shape, others);
  others[first_reduced_axis(given_axes, rank)] = 0;
  axes = checked_axes(given_axes, rank).to_ulong();
  shape = digest_of(std::span(others, rank));
}

/// The shapes of all the ranks' forests.
class exchange::rank_forests {
 public:
  const state_home& host;
  const int64_t rows;
  const int64_t outputs;
  const int64_t state_size;
  /// For each rank, and for all.
  std::vector<int64_t> subtrees;
  int64_t all_subtrees = 0;

  rank_forests(const axes_forests& like, std::span<const int64_t> bounds, const state_home& at)
      : host(at),
        rows(bounds.back()),
        outputs(like.outputs()),
        state_size(static_cast<int64_t>(like.rules().size)),
        _rules(like.rules()),
        _bounds(bounds),
        _row_values(like.row_values()) {
    subtrees.reserve(bounds.size());
    for (std::size_t rank = 0; rank + 1 < bounds.size(); ++rank) {
      all_subtrees += subtrees.emplace_back(like.subtrees_in(bounds[rank], bounds[rank + 1]));
    }
  }

  /// Writes the roots of `count` outputs. `from` has the arrays of each rank in turn, with `gap`
  /// bytes after each rank's, and is overwritten.
  void join(std::byte* from, int64_t gap, int64_t count, void* roots) const {
    std::vector<void*> joined, next;
    joined.reserve(max_subtrees);
    for (std::size_t rank = 0; rank < subtrees.size(); ++rank, from += gap) {
      next.resize(subtrees[rank]);
      for (void*& array : next) array = std::exchange(from, from + count * state_size);
      const forest_seam seam(_rules, 0, _start(rank), _start(rank + 1), joined, next);
      if (seam.chain.count != 0) {
        void* const last = joined.back();
        host.join(seam.chain, count, last);
        joined.resize(joined.size() - seam.from_left);
        joined.push_back(last);
      }
      joined.insert(joined.end(), next.begin() + static_cast<int64_t>(seam.from_right), next.end());
    }
    if (joined.size() > 1) return host.join(chain_to_root(joined), count, roots);
    std::memcpy(roots, joined.front(), count * state_size);
  }

 private:
  int64_t _start(std::size_t rank) const { return _bounds[rank] * _row_values; }

  forest_rules _rules;
  std::span<const int64_t> _bounds;
  int64_t _row_values;
};

void exchange::_throw_failure_of(int rank) {
  packet text = rank == _over.rank ? pack_failure(rank, _failure) : packet();
  text.resize(failure_bytes);
  std::vector<int> sizes(_over.ranks);
  sizes[rank] = failure_bytes;
  _over.all_gather(text.data(), sizes);
  throw_own_failure();
  unpack(text);
  __builtin_unreachable();
}

void exchange::_throw_any_failure() {
  std::vector<std::byte> failed(_over.ranks);
  failed[_over.rank] = static_cast<std::byte>(_failure != nullptr);
  _over.all_gather(failed.data(), std::vector(_over.ranks, 1));
  const auto first = std::ranges::find(failed, std::byte{1});
  if (first != failed.end()) _throw_failure_of(static_cast<int>(first - failed.begin()));
}

std::vector<int64_t> exchange::agree(const rank_terms& mine, int64_t rows) {
  std::vector<opening> all(_over.ranks);
  all[_over.rank] = {mine, _failure ? -1 : rows};
  _over.all_gather(reinterpret_cast<std::byte*>(all.data()),
                   std::vector<int>(_over.ranks, sizeof(opening)));
  const auto failed = std::ranges::find(all, -1, &opening::rows);
  if (failed != all.end()) _throw_failure_of(static_cast<int>(failed - all.begin()));

  std::vector<int64_t> bounds(all.size() + 1);
  for (int rank = 0; rank < _over.ranks; ++rank) {
    const auto require_same = [&](auto rank_terms::* term, const char* what) {
      if (all[rank].terms.*term == all[0].terms.*term) return;
      refuse("rank ", rank, " differs from rank 0 in ", what);
    };
    require_same(&rank_terms::operation, "its operator or its type of values");
    require_same(&rank_terms::axes, "its axes");
    require_same(&rank_terms::shape, "its shape, where only the first reduced axis may differ");
    require_same(&rank_terms::keys, "its count of keys");
    bounds[rank + 1] = checked_end(bounds[rank], all[rank].rows);
  }
  return bounds;
}

strip exchange::first_strip(std::span<const int64_t> shape, std::span<const int64_t> axes,
                            std::size_t state_size) const {
  const auto rank = static_cast<int>(shape.size());
  const axis_set reduced = checked_axes(axes, rank);
  strip longest{rank};
  int64_t outputs = 1;
  for (int k = 0, kept = 0; k < rank; kept += reduced[k++] ? 0 : 1) {
    if (reduced[k]) continue;
    outputs *= shape[k];
    if (shape[k] > longest.count) longest = {rank, k, kept, 0, shape[k]};
  }
  const int64_t wanted = greater<int64_t>(round_bytes(_over) / static_cast<int64_t>(state_size), 1);
  if (_over.ranks == 1 || outputs <= wanted) return {};
  longest.count = greater<int64_t>(wanted / (outputs / longest.count), 1);
  return longest;
}

void exchange::join(axes_forests& mine, std::span<const int64_t> bounds,
                    const axes_forests::home_pointer& host) {
  if (_over.ranks == 1) return throw_own_failure();
  const rank_forests all(mine, bounds, *host);
  attempt([&] { mine.move_to(host); });
  if (all.all_subtrees == 0 || all.outputs == 0) {
    _throw_any_failure();
    mine.keep_only_roots(all.rows);
  } else if (all.outputs <= most_gathered_bytes / all.state_size / all.all_subtrees &&
             _over.ranks <= INT_MAX / 2 / all.state_size) {
    _gather_all(mine, all);
  } else {
    _deal_out(mine, all);
  }
}

void exchange::_gather_all(axes_forests& mine, const rank_forests& all) {
  // After a rank's arrays comes the room of one more state, whose first byte tells of a failure.
  const int64_t array_bytes = all.outputs * all.state_size;
  const std::shared_ptr<void> memory =
      all.host.allocate(all.all_subtrees * array_bytes + _over.ranks * all.state_size);
  auto* const gathered = static_cast<std::byte*>(memory.get());
  std::vector<int> sizes(_over.ranks);
  std::byte* to = gathered;
  for (int rank = 0; rank < _over.ranks; ++rank) {
    sizes[rank] = static_cast<int>(all.subtrees[rank] * array_bytes + all.state_size);
    if (rank < _over.rank) to += sizes[rank];
  }
  std::memset(to, _failure ? 1 : 0, sizes[_over.rank]);
  if (!_failure) {
    for (const void* const array : mine.arrays())
      std::memcpy(std::exchange(to, to + array_bytes), array, array_bytes);
  }

  _over.all_gather(gathered, sizes);
  const std::byte* end = gathered;
  for (int rank = 0; rank < _over.ranks; ++rank) {
    end += sizes[rank];
    if (end[-all.state_size] != std::byte{0}) _throw_failure_of(rank);
  }
  all.join(gathered, all.state_size, all.outputs, mine.keep_only_roots(all.rows));
}

void exchange::_deal_out(axes_forests& mine, const rank_forests& all) {
  const int64_t size = all.state_size, most_subtrees = std::ranges::max(all.subtrees);
  const int64_t output_bytes = most_subtrees * _over.ranks * size;
  if (output_bytes > INT_MAX) refuse("one output's states take over 2^31 bytes on all the ranks");
  const int64_t batch = std::clamp<int64_t>(round_bytes(_over) / output_bytes, 1,
                                            divide_up<int64_t>(all.outputs, _over.ranks));

  const int64_t my_subtrees = all.subtrees[_over.rank];
  std::vector<int> sent(_over.ranks), received(_over.ranks), shares(_over.ranks);
  std::vector<void*> arrays;
  std::shared_ptr<void> outbox, inbox;
  std::byte* roots = nullptr;
  // The roots of a round take the place of the first subtree's states, once those have been sent.
  attempt([&] {
    if (my_subtrees > 1) outbox = all.host.allocate(batch * _over.ranks * my_subtrees * size);
    inbox = all.host.allocate(batch * all.all_subtrees * size);
    arrays = mine.arrays();
    roots = static_cast<std::byte*>(mine.keep_only_roots(all.rows));
  });
  _throw_any_failure();

  for (int64_t first = 0; first < all.outputs; first += batch * _over.ranks) {
    const auto start = [&](int rank) { return lesser(first + rank * batch, all.outputs) * size; };
    const auto share = [&](int rank) { return start(rank + 1) - start(rank); };
    auto* to = static_cast<std::byte*>(outbox.get());
    for (int rank = 0; rank < _over.ranks; ++rank) {
      shares[rank] = static_cast<int>(share(rank));
      sent[rank] = static_cast<int>(share(rank) * my_subtrees);
      received[rank] = static_cast<int>(share(_over.rank) * all.subtrees[rank]);
      if (!outbox) continue;
      for (const void* const array : arrays) {
        to = std::copy_n(static_cast<const std::byte*>(array) + start(rank), share(rank), to);
      }
    }
    auto* const arrived = static_cast<std::byte*>(inbox.get());
    _over.all_to_all(outbox ? static_cast<std::byte*>(outbox.get()) : roots + start(0), sent,
                     arrived, received);
    if (share(_over.rank) != 0) {
      attempt([&] { all.join(arrived, 0, share(_over.rank) / size, roots + start(_over.rank)); });
    }
    _over.all_gather(roots + start(0), shares);
  }
  _throw_any_failure();
}

}  // namespace lanefold::detail
