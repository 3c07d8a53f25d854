// Short rows, several to a wave.
//
// A row is cut into pieces of 2^k values, and the lanes take the pieces of several rows in order.
// Rows of 515 floats are 32 pieces of 16 and one of 3, so six rows take seven steps. The pieces'
// states then change lanes through shared memory: five lanes for each row join up to eight each,
// and shuffles join those. So the rows share the dear steps of joining and finishing.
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
    const int all_rows = at_most(work.outputs - first, work.outputs_per_wave);
    const int seat = work.joining_lanes.quotient_of(wave.rank());
    const int turn = wave.rank() - seat * work.joining_lanes.divisor;

    LF_DETAIL_ROLLED
    for (int done = 0; done < all_rows; done += work.side_by_side) {
      const int rows = lesser(all_rows - done, work.side_by_side);
      const bool has_row = seat < rows;
      const auto offsets = parameter.axes.output_offsets(first + done + (has_row ? seat : 0));
      const int rest = has_row ? _length() - turn * _joined * Piece : 0;
      const auto reduce = [&, lanes = wave](const auto& reducer) {
        if constexpr (_joined == 1) {
          const auto s = _piece<Port>(reducer, offsets, turn, has_row);
          return join_pieces<Piece>(lanes, reducer, s, rest, work.joining_lanes.divisor);
        } else {
          const int mine = has_row ? seat * work.pieces.divisor + turn * _joined : 0;
          const auto s = _pieces(lanes, reducer, first + done, rows, mine, rest);
          return join_pieces<_joined * Piece>(lanes, reducer, s, rest, work.joining_lanes.divisor);
        }
      };
      const auto write = [&](const auto& result) { parameter.write(offsets, result); };
      const bool has_output = has_row && turn == 0;
      if (settle_in_two_words(wave, parameter.task, has_output, reduce, write)) continue;
      const auto s = reduce(parameter.task.reducer);
      if (has_output) write(parameter.task.finish(s));
    }
  }

 private:
  /// A row of half a piece has nothing to join.
  static constexpr int _joined = Piece == tune::piece ? tune::joined_pieces : 1;

  LF_INLINE int _length() const { return static_cast<int>(parameter.work.length); }

  /// The state of one piece of a row, if that `exists`.
  template <class Port, class R>
  LF_INLINE typename R::state _piece(const R& reducer,
                                     const typename Parameter::offsets_type& offsets, int piece,
                                     bool exists) const {
    const auto values = parameter.sequence_at(offsets);
    const int first = exists ? piece * Piece : 0;
    const int count = exists ? lesser(_length() - first, Piece) : 0;
    const auto [start, crosses] = values.locate(first, count);
    if (!crosses && has_cover(start, values.hulls, count)) {
      return reduce_cover<Piece, Port>(reducer, start, first, count);
    }
    return reduce_tile<false>(reducer, values.template load_scalars<Piece>(first, count), first,
                              count);
  }

  /// The wave reduces the pieces of `rows` rows, from `first_row` on. This lane gets the tree over
  /// `_joined` of them from number `mine` on, or as many as hold its row's last `rest` values.
  template <class Port, class R>
  LF_INLINE typename R::state _pieces(const whole_wave<Port>& wave, const R& reducer,
                                      int64_t first_row, int rows, int mine, int rest) const {
    using state = typename R::state;
    constexpr int width = Port::wave_size, words = word_count<state>;
    // One spare slot for each step spreads a lane's neighbouring pieces over the banks.
    using room = array<array<uint32_t, _joined*(width + 1)>, words>;
    room& held =
        Port::template shared<array<room, tune::threads / width>, R>()[Port::thread_rank() / width];
    const auto slot = [](unsigned piece) { return static_cast<int>(piece + piece / width); };

    const small_divider& pieces = parameter.work.pieces;
    LF_DETAIL_ROLLED
    for (int done = 0; done < rows * pieces.divisor; done += width) {
      const int number = done + wave.rank(), row = pieces.quotient_of(number);
      const auto offsets = parameter.axes.output_offsets(first_row + lesser(row, rows - 1));
      const state s = _piece<Port>(reducer, offsets, number - row * pieces.divisor, row < rows);
      if (pieces.divisor == 1) return s;
      const words_t<state> given = detail::to_words(s);
      LF_DETAIL_UNROLL
      for (int w = 0; w < words; ++w) held[w][slot(number)] = given[w];
    }
    wave.sync();
    const auto piece_at = [&](int k) {
      return from_words<state>(make_array<words>([&](int w) { return held[w][slot(mine + k)]; }));
    };
    const state joined = partial_tree<_joined>(reducer, piece_at, divide_up(rest, Piece));
    wave.sync();
    return joined;
  }
};

}  // namespace lanefold::detail
