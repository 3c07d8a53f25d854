// The GPU benchmark's output: a Markdown table, and the same figures as lines of JSON.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace bench {

/// A row of the table.
struct measurement {
  /// "group: case".
  std::string name;
  /// Read plus written, or 0 if the case is not about memory.
  double bytes;
  double seconds;
  std::string peer = {};
  double peer_seconds = 0;
  /// The least ratios to the ceiling and to the peer, or 0.
  double ceiling_target = 0;
  double peer_target = 0;
  /// For a point of a curve: the curve's name, and the values that each output reduces.
  std::string series = {};
  std::int64_t length = 0;
};

/// What the figures were measured with.
struct setup {
  std::string device;
  std::string cuda;
  std::string cub;
  /// Bytes a second of the fastest kernel that only reads the input.
  double ceiling;
};

class reporter {
 public:
  /// Prints the table's head. An empty `json_path` asks for no JSON.
  reporter(setup measured_with, const std::string& json_path);

  void add(const measurement& row);

 private:
  setup _setup;
  std::ofstream _json;
};

}  // namespace bench
