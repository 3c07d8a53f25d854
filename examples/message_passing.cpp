// One step of message passing on a graph: each node adds up the messages on its incoming edges.
// The edges never change, so they are sorted once.
#include <cmath>
#include <cstdint>

#include "targets.hpp"

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    constexpr std::int64_t nodes = 50, edges = 600, features = 16;
    example::vector<std::int32_t> targets(edges);
    for (std::int64_t e = 0; e < edges; ++e) targets[e] = static_cast<std::int32_t>(e * e % nodes);
    const lf::key_index incoming{executor, targets, nodes};

    const auto messages = example::random_floats(edges * features);
    example::vector<float> received(nodes * features);
    lf::reduce_by_key(executor, lf::view(messages.data(), {edges, features}), incoming, lf::sum,
                      lf::view(received.data(), {nodes, features}));
    example::wait(executor);

    std::vector<double> expected(nodes * features);
    for (std::int64_t i = 0; i < edges * features; ++i) {
      expected[targets[i / features] * features + i % features] += messages[i];
    }
    for (std::int64_t i = 0; i < nodes * features; ++i) {
      example::require(std::abs(received[i] - expected[i]) < 1e-4, "a node's sum is wrong");
    }
  });
}
