// Short rows and narrow columns are both transposed here, in squares of 16 bytes a side, so that
// kernels always have a long direction for their vectors. A square is an array of vectors, which
// Highway does not allow, so these are the compiler's own.
#include "cpu/gather.hpp"

#include <cstdlib>
#include <cstring>
#include <lanefold/cpu/portable.hpp>

namespace lanefold::detail::on_cpu {
namespace {

constexpr int side_bytes = 16;

/// One square in each 16 bytes of the vectors.
template <int Size, int Squares>
struct squares {
  static constexpr int side = side_bytes / Size;
  using half = typename vector_of<unsigned_of_size<Size>, side_bytes>::type;
  using row = typename vector_of<unsigned_of_size<Size>, side_bytes * Squares>::type;

  row rows[side];

  template <int... I>
  static void concatenate(const half& a, const half& b, row& out, indices<I...> /*lanes*/) {
    out = __builtin_shufflevector(a, b, I...);
  }
  void load(int r, const std::byte* first, const std::byte* second) {
    half a, b;
    std::memcpy(&a, first, side_bytes);
    std::memcpy(&b, second, side_bytes);
    concatenate(a, b, rows[r], indices_below<side * Squares>{});
  }

  template <int Start, int... I>
  static void zip(const row& a, const row& b, row& out, indices<I...> /*lanes*/) {
    out = __builtin_shufflevector(
        a, b, (I / side * side + Start + I % side / 2 + I % 2 * side * Squares)...);
  }
  /// log2(side) perfect shuffles.
  template <int Done = 1>
  [[gnu::always_inline]] void transpose() {
    if constexpr (Done < side) {
      const squares before = *this;
#pragma GCC unroll 8
      for (int r = 0; r < side / 2; ++r) {
        const row &a = before.rows[r], &b = before.rows[r + side / 2];
        zip<0>(a, b, rows[2 * r], indices_below<side * Squares>{});
        zip<side / 2>(a, b, rows[2 * r + 1], indices_below<side * Squares>{});
      }
      transpose<2 * Done>();
    }
  }
};

struct copy {
  const std::byte* from;
  series lines;
  series along;
  std::byte* to;
  int64_t pitch;
};

/// The lines are neighbours in the source, and a square's side may be read from the first. There
/// are more than `Kept / 2` of them, and at most `Kept` if that is less than a side.
template <int Size, int Kept, int Squares, bool Listed>
[[gnu::always_inline]] inline void transpose_squares(const copy job, lookahead& shared) {
  constexpr int side = side_bytes / Size, step = side * Squares;
  const int64_t lines = job.lines.count, count = job.along.count;
  const int64_t kept = lesser<int64_t>(lines, Kept);
  const int64_t pitch = job.pitch * Size, stride = job.along.places.stride * Size;
  const std::byte* const origin = job.from + (job.lines.places[0] + job.along.places.origin) * Size;
  lookahead ahead = shared;
  if (lines % Kept != 0) ahead.step = ahead.step * lines / (divide_up<int64_t>(lines, Kept) * Kept);
  // The last squares in each direction overlap those before.
  for (int64_t next = 0; next < lines; next += Kept) {
    const int64_t l = lesser(next, lines - kept);
    const std::byte* start = origin + l * Size;
    const int64_t* list = job.along.places.list;
    std::byte* to = job.to + l * pitch;
    for (int64_t left = count; left > 0; left -= step, to += step * Size) {
      if (left < step) [[unlikely]] {
        to -= (step - left) * Size;
        Listed ? void(list -= step - left) : void(start -= (step - left) * stride);
      }
      ahead.advance_by<Kept * step * Size>();
      squares<Size, Squares> block;
#pragma GCC unroll 16
      for (int r = 0; r < side; ++r) {
        if constexpr (Listed) {
          block.load(r, start + list[r] * Size, start + list[r + step - side] * Size);
        } else {
          block.load(r, start, start + (step - side) * stride);
          start += stride;
        }
      }
      Listed ? void(list += step) : void(start += (step - side) * stride);
      block.transpose();
#pragma GCC unroll 16
      for (int r = 0; r < Kept; ++r) {
        if (r <= Kept / 2 || r < kept) std::memcpy(to + r * pitch, &block.rows[r], step * Size);
      }
    }
  }
  shared.next = ahead.next;
  shared.other = ahead.other;
}

template <int Size, int Kept, bool Listed>
void transpose_widest(const copy& job, lookahead& ahead) {
#if defined(__x86_64__)
  if (job.along.count >= 2 * side_bytes / Size && widest_clone() != clone::baseline) {
    return avx2_clone([&] { transpose_squares<Size, Kept, 2, Listed>(job, ahead); });
  }
#endif
  baseline_clone([&] { transpose_squares<Size, Kept, 1, Listed>(job, ahead); });
}

#if defined(__x86_64__)
/// Rows of `Lines` that touch, and whole squares of them: one pass, with every offset a constant.
template <int Size, int Lines>
void transpose_packed(const std::byte* from, int64_t count, std::byte* to, lookahead& shared) {
  constexpr int side = side_bytes / Size, row_bytes = Lines * Size;
  avx2_clone([=, &shared] {
    const int64_t pitch = count * Size;
    const std::byte* start = from;
    lookahead ahead = shared;
    for (std::byte *out = to, *const end = to + pitch; out != end; out += 2 * side_bytes) {
      ahead.advance_by<2 * side * row_bytes>();
#pragma GCC unroll 4
      for (int l = 0; l < Lines; l += side) {
        squares<Size, 2> block;
#pragma GCC unroll 4
        for (int r = 0; r < side; ++r) {
          const std::byte* const first = start + r * row_bytes + l * Size;
          block.load(r, first, first + side * row_bytes);
        }
        block.transpose();
#pragma GCC unroll 4
        for (int r = 0; r < side; ++r)
          std::memcpy(out + (l + r) * pitch, &block.rows[r], 2 * side_bytes);
      }
      start += 2 * side * row_bytes;
    }
    shared = ahead;
  });
}
#endif

/// Shuffles that only feed lines which do not exist are left out.
template <int Size, int Kept = side_bytes / Size>
void transpose_least(const copy& job, lookahead& ahead) {
  if constexpr (Kept > 2) {
    if (job.lines.count <= Kept / 2) return transpose_least<Size, Kept / 2>(job, ahead);
  }
  if (job.along.places.list != nullptr) return transpose_widest<Size, Kept, true>(job, ahead);
  transpose_widest<Size, Kept, false>(job, ahead);
}

/// `Size` is 0 where it is none of the usual ones.
template <int Size>
void copy_run(std::byte* to, int64_t to_step, const std::byte* from, series run, int64_t any_size) {
  const int64_t size = Size != 0 ? Size : any_size;
  const auto move = [=](int64_t i, int64_t place) {
    std::memcpy(to + i * to_step * size, from + (run.places.origin + place) * size,
                static_cast<std::size_t>(size));
  };
  if (run.places.list != nullptr) {
#pragma GCC unroll 4
    for (int i = 0; i < run.count; ++i) move(i, run.places.list[i]);
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < run.count; ++i) move(i, i * run.places.stride);
  }
}

/// Lines whose elements are `Stride` apart: a compiler vectorises a constant stride.
template <int Size, int Stride>
void copy_strided(const copy& job) {
  using element = unsigned_of_size<Size>;
  vectorised([&] {
    const int64_t count = job.along.count;
    for (int l = 0; l < job.lines.count; ++l) {
      const std::byte* const from =
          job.from + (job.lines.places[l] + job.along.places.origin) * Size;
      std::byte* const to = job.to + l * job.pitch * Size;
      LF_DETAIL_INDEPENDENT
      for (int64_t i = 0; i < count; ++i) {
        element x;
        std::memcpy(&x, from + i * Stride * Size, Size);
        std::memcpy(to + i * Size, &x, Size);
      }
    }
  });
}

/// Lines of neighbours, of 32 bytes or more. They are too short for `memcpy` to be worth its start.
void copy_lines(const copy job, int64_t size) {
  constexpr int step = 2 * side_bytes;
  vectorised([=] {
    const int64_t last = job.along.count * size - step;
    for (int l = 0; l < job.lines.count; ++l) {
      const std::byte* const from = job.from + (job.lines.places[l] + job.along.places[0]) * size;
      std::byte* const to = job.to + l * job.pitch * size;
      const auto move = [=](int64_t at) {
        vector_of<uint64_t, step>::type some;
        std::memcpy(&some, from + at, step);
        std::memcpy(to + at, &some, step);
      };
#pragma GCC unroll 2
      for (int64_t at = 0; at < last; at += step) move(at);
      move(last);
    }
  });
}

/// Each line repeats one element, as a broadcast array's may.
template <int Size>
void fill_lines(const copy& job) {
  vectorised([&job] {
    const int64_t count = job.along.count;
    for (int l = 0; l < job.lines.count; ++l) {
      unsigned_of_size<Size> value;
      std::memcpy(&value, job.from + (job.lines.places[l] + job.along.places.origin) * Size, Size);
      std::byte* const to = job.to + l * job.pitch * Size;
      for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * Size, &value, Size);
    }
  });
}

template <int Size>
void copy_elements(copy job, int64_t size, int64_t readable_end, lookahead& ahead) {
  if constexpr (Size != 0 && Size < side_bytes) {
    const bool repeats = job.along.places.list == nullptr && job.along.places.stride == 0;
    if (repeats && job.along.count * Size >= cache_line_bytes) return fill_lines<Size>(job);
    if (job.along.places.list == nullptr && job.along.count * Size >= cache_line_bytes &&
        (job.lines.count == 1 || !job.lines.is_contiguous())) {
      if (job.along.places.stride == -1) return copy_strided<Size, -1>(job);
      if (job.along.places.stride == 2) return copy_strided<Size, 2>(job);
    }
    constexpr int side = side_bytes / Size;
    if (const int extra = job.lines.count % side;
        job.lines.count > side && extra != 0 && extra <= side / 2 && side > 2 &&
        job.lines.is_contiguous() && readable_end != nothing_readable) {
      // A few lines after the whole squares take fewer shuffles on their own.
      copy rest = job;
      const int start = job.lines.count - greater(extra, 2);
      rest.lines = {job.lines.places.from(start), job.lines.count - start};
      rest.to += start * job.pitch * Size;
      job.lines.count -= extra;
      copy_elements<Size>(job, size, readable_end, ahead);
      return copy_elements<Size>(rest, size, readable_end, ahead);
    }
    int count = job.lines.count > 1 && job.lines.is_contiguous() ? job.along.count : 0;
    if (job.lines.count < side) {
      if (readable_end == nothing_readable) count = 0;
      const int64_t first = job.lines.places[0];
      while (count > 0 && first + job.along.places[count - 1] + side > readable_end) --count;
    }
    if (count >= side) {
      transpose_least<Size>({job.from, job.lines, {job.along.places, count}, job.to, job.pitch},
                            ahead);
      if (count == job.along.count) return;
      job.along = {job.along.places.from(count), job.along.count - count};
      job.to += int64_t{count} * Size;
    }
  }
  // The inner loop takes the nearer neighbours, unless they are few.
  const bool lines_are_near = job.lines.places.list == nullptr &&
                              std::abs(job.lines.places.stride) < std::abs(job.along.places.stride);
  if (job.lines.count > job.along.count || (lines_are_near && job.lines.count >= 8)) {
    for (int i = 0; i < job.along.count; ++i) {
      copy_run<Size>(job.to + i * size, job.pitch, job.from + job.along.places[i] * size, job.lines,
                     size);
    }
  } else {
    for (int l = 0; l < job.lines.count; ++l) {
      copy_run<Size>(job.to + l * job.pitch * size, 1, job.from + job.lines.places[l] * size,
                     job.along, size);
    }
  }
}

}  // namespace

void gather(const input_array& array, series lines, series along, int64_t readable_end,
            std::byte* to, int64_t pitch, lookahead& ahead) {
  const int64_t size = array.element_size;
  const copy job{array.data, lines, along, to, pitch};
  if (!array.generated && lines.is_contiguous() && along.places.list == nullptr &&
      along.places.stride == lines.count &&
      part_interleaved(array.data + (lines.places[0] + along.places[0]) * size, array.element_size,
                       lines.count, along.count, to, pitch, ahead)) {
    return;
  }
  if (array.generated) {
    for (int l = 0; l < lines.count; ++l) {
      int64_t* const line = reinterpret_cast<int64_t*>(to) + l * pitch;
      const int64_t start = array.first + lines.places[l];
      for (int i = 0; i < along.count; ++i) line[i] = start + along.places[i];
    }
  } else if (along.is_contiguous() && along.count * size >= 2 * side_bytes) {
    copy_lines(job, size);
  } else if (size == 1) {
    copy_elements<1>(job, size, readable_end, ahead);
  } else if (size == 2) {
    copy_elements<2>(job, size, readable_end, ahead);
  } else if (size == 4) {
    copy_elements<4>(job, size, readable_end, ahead);
  } else if (size == 8) {
    copy_elements<8>(job, size, readable_end, ahead);
  } else if (size == 16) {
    copy_elements<16>(job, size, readable_end, ahead);
  } else {
    copy_elements<0>(job, size, readable_end, ahead);
  }
}

void transpose(const void* from, int size, int lines, int count, void* to, lookahead& ahead) {
#if defined(__x86_64__)
  if (lines == transposed_lines && (size == 4 || size == 8) &&
      count * size % (2 * side_bytes) == 0 && widest_clone() != clone::baseline) {
    const auto packed =
        size == 4 ? transpose_packed<4, transposed_lines> : transpose_packed<8, transposed_lines>;
    return packed(static_cast<const std::byte*>(from), count, static_cast<std::byte*>(to), ahead);
  }
#endif
  gather({static_cast<const std::byte*>(from), 0, 1, size, false}, {{0, 1, nullptr}, lines},
         {{0, lines, nullptr}, count}, int64_t{lines} * count, static_cast<std::byte*>(to), count,
         ahead);
}

}  // namespace lanefold::detail::on_cpu
