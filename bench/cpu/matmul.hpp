#pragma once

#include <vector>

#include "cpu/peers.hpp"
#include "matmul_case.hpp"

namespace cubist::bench {

/// Those of oneDNN and PyTorch that run here, each checked.
std::vector<Peer> matmul_peers(const Device& device, const MatmulCase& c, const Product& p);

}  // namespace cubist::bench
