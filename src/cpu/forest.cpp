// The forest of a slice. Subtrees that are too large for one thread are cut into equal chunks, and
// the threads share out all the chunks at once, so they meet once wherever the slice starts.
#include <lanefold/core/forest.hpp>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {

namespace {

/// Does a forest whose values are contiguous and fit a tile, with no worker. Returns whether it
/// did.
bool execute_small_forest(const job& work, const plan& shape) {
  operand operands[max_arrays];
  if (shape.length > work.needs.tile_values || !is_contiguous(work, shape, operands)) return false;
  scratch memory(work.needs);
  const states root = memory.blocks_of_states(1);
  for (int64_t done = 0; done < shape.length;) {
    const int size = 1 << subtree_height(shape.first + done, shape.first + shape.length);
    tile subtree{false, 1, size, done, {}, {}};
    for (int a = 0; a < work.inputs; ++a) {
      operands[a].data = work.input[a].data + done * work.input[a].element_size;
    }
    work.reduce(work, subtree, operands, root);
    work.write(work, root, 1, origins);
    done += size;
  }
  return true;
}

}  // namespace

void execute_forest(const job& work, const plan& shape) {
  if (execute_small_forest(work, shape)) return;
  const int64_t first = shape.first;
  const axes sequence{shape.reduced, shape.reduced_rank};
  const tiling cut = row_tiling(work, sequence, shape.length);
  // A thread's share is up to 16 chunks.
  const int64_t bytes =
      worker::scratch_bytes(work, sequence, 1, shape.length) + 16 * block_bytes(work.needs, 1);
  const int threads = threads_that_fit(work, shape.length, threads_for(work, shape.length), bytes);
  const int64_t last = first + shape.length;
  const int64_t share = threads == 1 ? shape.length : shape.length / (int64_t{threads} * 8);
  const int tallest = subtree_height(0, greater<int64_t>(share, work.needs.tile_values));
  const int64_t bands = divide_up(int64_t{1} << tallest, cut.band);

  scratch memory(work.needs);
  int64_t* const starts = memory.integers((shape.length >> tallest) + max_subtrees + 1);
  int64_t chunks = 0;
  for (int64_t at = first; at < last;
       at += int64_t{1} << lesser(subtree_height(at, last), tallest)) {
    starts[chunks++] = at - first;
  }
  starts[chunks] = shape.length;

  const states partial = memory.blocks_of_states(1, chunks);
  constexpr int prefetch_bytes = 2 << 10;
  const int element_size = work.input[widest_array(work)].element_size;
  const bool is_dense = sequence.rank == 1 && sequence.inner().stride[widest_array(work)] == 1;
  const auto reduce_chunks = [&](int64_t begin, int64_t end) {
    worker mine(work, sequence, 1, bands);
    for (int64_t k = begin; k < end; ++k) {
      // A small chunk's usual prefetch would reach past it, and leave the chunk itself cold.
      const bool is_small = (starts[k + 1] - starts[k]) * element_size < split_bytes;
      mine.reading_at = is_dense && is_small ? starts[k] + prefetch_bytes / element_size : -1;
      mine.reduce(cut, origins, 1, starts[k], starts[k + 1], nth_block(work.needs, partial, k));
    }
  };
  if (threads == 1) {
    reduce_chunks(0, chunks);
  } else {
    parallel_for(static_cast<int>(lesser<int64_t>(threads, chunks)), chunks,
                 [&](int64_t k) { reduce_chunks(k, k + 1); });
  }

  for (int64_t done = 0; done < chunks;) {
    const int height = subtree_height(first + starts[done], last);
    const int64_t count = int64_t{1} << greater(height - tallest, 0);
    const auto chunk = [&](int64_t k) { return nth_block(work.needs, partial, done + k); };
    join_subtrees(work, count, 1, chunk);
    work.write(work, chunk(0), 1, origins);
    done += count;
  }
}

}  // namespace lanefold::detail::on_cpu
