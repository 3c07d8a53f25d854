// Errors. Host code only.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

namespace lanefold {

/// A failure of the GPU runtime or of MPI, or a fault that the simulator found in a kernel.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// "lanefold: " and then the pieces, which are text or numbers.
template <class... Pieces>
std::string message(const Pieces&... pieces) {
  std::string text = "lanefold: ";
  const auto append = [&text]<class Piece>(const Piece& piece) {
    if constexpr (std::is_arithmetic_v<Piece>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

/// Refuses a bad argument. The message names it.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Pieces&... pieces) {
  throw std::invalid_argument(message(pieces...));
}

}  // namespace detail
}  // namespace lanefold
