#include "collective.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold::detail::simulator {
namespace {

uint32_t apply(word_op operation, uint32_t a, uint32_t b) {
  switch (operation) {
    case word_op::add:
      return a + b;
    case word_op::min:
      return std::min(a, b);
    case word_op::max:
      return std::max(a, b);
    case word_op::bit_and:
      return a & b;
    case word_op::bit_or:
      return a | b;
    case word_op::bit_xor:
      return a ^ b;
  }
  __builtin_unreachable();
}

std::string name(const meeting& call) {
  switch (call.kind) {
    case collective::block_sync:
      return "a block barrier";
    case collective::wave_sync:
      return "a wave barrier";
    case collective::shuffle:
      return "a shuffle of " + std::to_string(4 * call.words) + " bytes";
    case collective::ballot:
      return "a ballot";
    case collective::reduce:
      return "a wave reduction";
  }
  __builtin_unreachable();
}

}  // namespace

bool same_call(const meeting& a, const meeting& b) {
  return a.kind == b.kind && a.words == b.words && a.operation == b.operation &&
         a.at.line == b.at.line &&
         (a.at.file == b.at.file || std::strcmp(a.at.file, b.at.file) == 0);
}

void exchange(const meeting* const* lanes, uint64_t members) {
  const meeting& first = *lanes[std::countr_zero(members)];
  if (first.kind == collective::shuffle) {
    for_each_bit(members, [&](int k) {
      const uint32_t* const from = lanes[lanes[k]->lane]->in;
      lanes[k]->out[0] = from[0];
      std::copy(from + 1, from + first.words, lanes[k]->out + 1);
    });
  } else if (first.kind == collective::ballot) {
    uint64_t votes = 0;
    for_each_bit(members, [&](int k) { votes |= uint64_t{*lanes[k]->in} << k; });
    for_each_bit(members, [&](int k) {
      lanes[k]->out[0] = static_cast<uint32_t>(votes);
      lanes[k]->out[1] = static_cast<uint32_t>(votes >> 32);
    });
  } else if (first.kind == collective::reduce) {
    uint32_t total = *first.in;
    for_each_bit(members & (members - 1),
                 [&](int k) { total = apply(first.operation, total, *lanes[k]->in); });
    for_each_bit(members, [&](int k) { *lanes[k]->out = total; });
  }
}

std::string describe(site at) { return std::string(at.file) + ':' + std::to_string(at.line); }

std::string describe(const meeting& call) {
  const std::string among = " among " + std::to_string(std::popcount(call.members)) + " lanes";
  return name(call) + (call.members == 0 ? "" : among) + " at " + describe(call.at);
}

}  // namespace lanefold::detail::simulator
