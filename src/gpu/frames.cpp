// Fills a kernel's frame, for C++ and for Python.
#include <cstring>

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/scheduler.hpp>

namespace lanefold::detail {
namespace {

// A frame's members follow each other with no padding.
constexpr std::size_t common_bytes = sizeof(hull) + sizeof(schedule) + sizeof(meeting_space);
static_assert(sizeof(axes_frame<1, 2, 3>) == common_bytes + 16 + 4 * (sizeof(divider) + 3 * 8));
static_assert(sizeof(segments_frame<1, 2>) == common_bytes + sizeof(segments) + 8 + 2 * 8);
static_assert(sizeof(buckets_frame<1, 2, 3>) ==
              sizeof(axes_frame<1, 2, 3>) + sizeof(segments) + sizeof(integer_array));
static_assert(sizeof(joins_frame<2>) == sizeof(axes_frame<1, 2, max_rank>) + sizeof(state_chain));

/// The hull of input number `array` of a plan.
hull hull_of(const layout& input, const plan& shape, int array) {
  if (shape.length == 0 || input.element_size == 0) return {};
  int64_t least = 0;
  int64_t greatest = 0;
  for (const auto axes :
       {std::span(shape.kept, shape.kept_rank), std::span(shape.reduced, shape.reduced_rank)}) {
    for (const axis& each : axes) {
      const int64_t reach = (each.extent - 1) * each.stride[array];
      (reach < 0 ? least : greatest) += reach;
    }
  }
  const auto address = reinterpret_cast<uint64_t>(input.data);
  constexpr uint64_t low_bits = sizeof(granule) - 1;
  return {(address + least * input.element_size + low_bits) & ~low_bits,
          (address + (greatest + 1) * input.element_size) & ~low_bits};
}

/// The greatest bits of an offset that is neither negative nor past the end.
uint64_t sound_limit(const segments& all) {
  const int bits = 8 * all.offsets.element_size - (all.offsets.is_signed ? 1 : 0);
  return lesser(static_cast<uint64_t>(all.size), ~uint64_t{0} >> (64 - bits));
}

}  // namespace

void fill_frame(void* frame, frame_facts type, const request& call, const plan& shape,
                const schedule& work, const meeting_space& space) {
  auto* next = static_cast<std::byte*>(frame);
  const auto put = [&](const auto& member) {
    std::memcpy(next, &member, sizeof(member));
    next += sizeof(member);
  };
  const auto inputs = static_cast<int>(call.inputs.size());
  for (int k = 0; k < inputs; ++k) put(hull_of(call.inputs[k], shape, k));
  put(work);
  put(space);
  if (shape.kind == plan_case::buckets) {
    put(shape.as_segments());
    put(shape.places);
  }
  if (const auto* kept = std::get_if<from_states>(&call.cut)) put(*kept->chain);
  if (shape.kind == plan_case::segments) {
    put(shape.as_segments());
    put(sound_limit(shape.as_segments()));
    for (int k = 0; k < type.outputs; ++k) put(shape.kept[0].stride[inputs + k]);
  } else if (type.capacity > 1) {
    put(shape.kept_rank);
    put(shape.kept_rank + shape.reduced_rank);
    put(shape.skipped);
    for (int a = 0; a < shape.kept_rank + shape.reduced_rank; ++a) {
      const axis& along = a < shape.kept_rank ? shape.kept[a] : shape.reduced[a - shape.kept_rank];
      put(make_divider(greater<int64_t>(along.extent, 1)));
      for (int k = 0; k < inputs + type.outputs; ++k) put(k < max_arrays ? along.stride[k] : 0);
    }
  }
}

}  // namespace lanefold::detail
