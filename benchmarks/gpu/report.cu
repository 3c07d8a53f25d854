#include <cstdio>
#include <iomanip>
#include <stdexcept>

#include "report.hpp"

namespace bench {
namespace {

/// A row, and what follows from it.
struct figures {
  const measurement& row;
  double ceiling;
  double rate = row.bytes / row.seconds;
  double share = rate / ceiling;
  double gain = row.peer_seconds / row.seconds;
  bool missed = share < row.ceiling_target || gain < row.peer_target;
};

void print_row(const figures& found) {
  const measurement& row = found.row;
  std::printf("| %s | %.2f | ", row.name.c_str(), row.seconds * 1e6);
  if (row.bytes > 0) {
    std::printf("%.0f | %.3f | ", found.rate / 1e9, found.share);
  } else {
    std::printf("| | ");
  }
  if (row.peer.empty()) {
    std::printf("| | |");
  } else {
    std::printf("%s | %.2f | %.3f |", row.peer.c_str(), row.peer_seconds * 1e6, found.gain);
  }
  if (row.ceiling_target > 0) std::printf(" %.2f of the ceiling", row.ceiling_target);
  if (row.peer_target > 0) std::printf(" %.3gx", row.peer_target);
  std::printf("%s |\n", found.missed ? " **missed**" : "");
  std::fflush(stdout);
}

/// Every line has every key. One that does not apply to the case is null.
void write_json(std::ostream& out, const figures& found, const setup& with) {
  const measurement& row = found.row;
  const auto text = [&](const char* key, const std::string& value) {
    out << std::quoted(key) << ": ";
    (value.empty() ? out << "null" : out << std::quoted(value)) << ", ";
  };
  const auto number = [&](const char* key, double value) {
    out << std::quoted(key) << ": ";
    (value > 0 ? out << value : out << "null") << ", ";
  };
  const std::size_t colon = row.name.find(": ");
  out << '{' << std::setprecision(12);
  text("group", row.name.substr(0, colon));
  text("case", row.name.substr(colon + 2));
  text("series", row.series);
  number("length", static_cast<double>(row.length));
  number("bytes", row.bytes);
  out << std::setprecision(6);
  number("microseconds", row.seconds * 1e6);
  number("gb_per_s", found.rate / 1e9);
  number("of_ceiling", found.share);
  text("peer", row.peer);
  number("peer_microseconds", row.peer_seconds * 1e6);
  number("peer_gb_per_s", row.peer.empty() ? 0 : row.bytes / row.peer_seconds / 1e9);
  number("speed_up", found.gain);
  number("ceiling_target", row.ceiling_target);
  number("peer_target", row.peer_target);
  number("ceiling_gb_per_s", with.ceiling / 1e9);
  text("device", with.device);
  text("cuda", with.cuda);
  text("cub", with.cub);
  out << R"("missed": )" << std::boolalpha << found.missed << "}\n" << std::flush;
}

}  // namespace

reporter::reporter(setup measured_with, const std::string& json_path)
    : _setup(std::move(measured_with)) {
  if (!json_path.empty()) {
    _json.open(json_path);
    if (!_json) throw std::runtime_error("cannot write " + json_path);
    _json.exceptions(std::ios::badbit);
  }
  std::printf("%s; CUDA %s; CUB %s; read ceiling %.0f GB/s at 1 GiB\n\n", _setup.device.c_str(),
              _setup.cuda.c_str(), _setup.cub.c_str(), _setup.ceiling / 1e9);
  std::printf("| Case | µs | GB/s | Of the ceiling | Peer | Its µs | Speed-up | Target |\n");
  std::printf("|---|--:|--:|--:|---|--:|--:|---|\n");
}

void reporter::add(const measurement& row) {
  const figures found{row, _setup.ceiling};
  print_row(found);
  if (_json.is_open()) write_json(_json, found, _setup);
}

}  // namespace bench
