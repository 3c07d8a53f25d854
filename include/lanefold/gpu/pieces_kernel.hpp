// Short rows, several to a wave.
//
// A row is cut into pieces of 2^k values, a lane each. Rows of 50 floats are pieces of 16, 16, 16
// and 2, so a wave takes eight rows at a time. Pieces are subtrees wherever their lanes happen to
// lie, so rows of three pieces pack ten to a wave with no padding.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/two_word_sums.hpp>

namespace lanefold::detail {

/// The tree over a sequence's pieces, in the lane that holds piece 0. The next lanes hold the next
/// pieces, and `rest` values of the sequence start at this lane's. No sequence has more than
/// `most_pieces`.
template <int Piece, class R, class Port>
LF_INLINE typename R::state join_pieces(const whole_wave<Port>& wave, const R& reducer,
                                        typename R::state s, int rest, int most_pieces) {
  // Lanes that start no subtree join their neighbours too, which is cheaper than asking.
  for_each_level<typename R::state, Port::wave_size>(most_pieces, [&](int offset) {
    const auto right = read_lane(wave, s, lesser(wave.rank() + offset, Port::wave_size - 1));
    if (offset * Piece < rest) s = reducer.combine(s, right);
  });
  return s;
}

/// The state of the `count` values at `start`, the first of which has index `first`.
template <int Piece, class Port, class R, class Source>
LF_INLINE typename R::state reduce_cover(const R& reducer, const Source& start, int first,
                                         int count) {
  const auto cover = load_cover<Piece, Port>(start, 0, count);
  return reduce_tile<false>(reducer, open_cover<Piece>(start, cover, 0, count), first, count);
}

/// The tree over a sequence of `length` values, of which this lane takes piece `piece`. A lane with
/// no sequence gives length 0.
template <int Piece, class R, class Port, class Sequence>
LF_INLINE typename R::state reduce_pieces(const whole_wave<Port>& wave, const R& reducer,
                                          const Sequence& values, int length, int piece,
                                          int most_pieces) {
  const int first = piece * Piece;
  const int count = lesser(greater(length - first, 0), Piece);
  const auto [start, crosses] = values.locate(count > 0 ? first : 0, count);
  auto s = blank<typename R::state>();
  if (!crosses && has_cover(start, values.hulls, count)) {
    s = reduce_cover<Piece, Port>(reducer, start, first, count);
  } else {
    s = reduce_tile<false>(reducer, values.template load_scalars<Piece>(first, count), first,
                           count);
  }
  return join_pieces<Piece>(wave, reducer, s, length - first, most_pieces);
}

template <class Parameter, int Piece>
struct pieces_kernel {
  using tune = tuning_of<Parameter>;
  static constexpr int resident_threads = tune::other_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    const int64_t first = place * work.outputs_per_wave;
    const int rows = at_most(work.outputs - first, work.outputs_per_wave);
    const int side_by_side = work.side_by_side;
    const int seat = wave.rank() * work.per_piece >> 16;
    const int piece = wave.rank() - seat * work.pieces;

    LF_DETAIL_ROLLED
    for (int done = 0; done < rows; done += side_by_side) {
      const bool has_row = seat < side_by_side && done + seat < rows;
      const auto offsets = parameter.axes.output_offsets(first + (has_row ? done + seat : 0));
      const auto reduce = [&, lanes = wave](const auto& reducer) {
        return reduce_pieces<Piece>(lanes, reducer, parameter.sequence_at(offsets),
                                    has_row ? static_cast<int>(work.length) : 0, piece,
                                    work.pieces);
      };
      const auto write = [&](const auto& result) { parameter.write(offsets, result); };
      const bool has_output = has_row && piece == 0;
      if (settle_in_two_words(wave, parameter.task, has_output, reduce, write)) continue;
      const auto s = reduce(parameter.task.reducer);
      if (has_output) write(parameter.task.finish(s));
    }
  }
};

}  // namespace lanefold::detail
