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

/// "lanefold: " and then the phrases, which are text or numbers.
template <class... Phrases>
std::string message(const Phrases&... phrases) {
  std::string text = "lanefold: ";
  const auto append = [&text]<class Phrase>(const Phrase& phrase) {
    if constexpr (std::is_arithmetic_v<Phrase>) {
      text += std::to_string(phrase);
    } else {
      text += phrase;
    }
  };
  (append(phrases), ...);
  return text;
}

/// Refuses a bad argument. The message names it.
template <class... Phrases>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Phrases&... phrases) {
  throw std::invalid_argument(message(phrases...));
}

}  // namespace detail
}  // namespace lanefold
