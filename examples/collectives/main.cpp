// mpirun -n 4 collectives
//
// Fits a linear model by gradient descent. Each rank holds a share of the samples and updates a
// share of the weights, as in sharded data-parallel training.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <string>
#include <vector>

#include <cubist/collectives.hpp>
#include <cubist/cubist.hpp>

namespace {

using namespace cubist;

constexpr int weights_per_rank = 4;
constexpr int samples_per_rank = 512;
constexpr int steps = 60;

void find_errors(Tensor<const F32> inputs, Slice<const F32> targets, Slice<const F32> weights,
                 Slice<F32> errors) {
  const Index sample = absolute_pos();
  F32 predicted = 0;
  for (const Index k : range(weights.size())) predicted += inputs[{sample, k}] * weights[k];
  errors[sample] = predicted - targets[sample];
}

void find_gradient(Tensor<const F32> inputs, Slice<const F32> errors, Slice<F32> gradient) {
  const Index k = absolute_pos();
  F32 sum = 0;
  for (const Index sample : range(errors.size())) sum += inputs[{sample, k}] * errors[sample];
  gradient[k] = sum;
}

void descend(Slice<F32> weights, Slice<const F32> gradient, F32 rate) {
  weights[absolute_pos()] -= rate * gradient[absolute_pos()];
}

void find_worst(Slice<const F32> errors, Slice<F32> worst) {
  for (const Index sample : range(errors.size())) worst[0] = max(worst[0], abs(errors[sample]));
}

std::vector<float> normal_numbers(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<float> numbers(count);
  for (float& number : numbers) number = std::normal_distribution<float>()(engine);
  return numbers;
}

/// Each of a machine's ranks takes a GPU of its own, if there are enough.
collectives::Communicator join(Device& device) {
  const std::vector<DeviceInfo> known = devices();
  const std::string own = "cuda:" + std::to_string(collectives::local_rank());
  const bool has_own = device.properties().target.backend == "cuda" &&
                       std::ranges::count(known, own, &DeviceInfo::name) != 0;
  if (has_own) device = Device::open(own);
  const Buffer<bool> all_have = device.upload({has_own});
  const auto through_host =
      collectives::Communicator::world(device, {.transport = collectives::Transport::mpi});
  through_host.all_reduce(device, all_have, all_have, collectives::Reduction::min);
  return all_have.read()[0] ? collectives::Communicator::world(device) : through_host;
}

bool fit() {
  Device device = Device::open();
  const collectives::Communicator world = join(device);
  const int count = weights_per_rank * world.size();

  // Only rank 0 knows the true weights at first.
  const Buffer<float> truth =
      world.rank() == 0 ? device.upload(normal_numbers(count, 0)) : device.zeros<float>(count);
  world.broadcast(device, truth, 0);
  const AnyTensor inputs(device.upload(normal_numbers(samples_per_rank * count, world.rank() + 1)),
                         {samples_per_rank, count});
  const Buffer<float> targets = device.empty<float>(samples_per_rank);
  launch<find_errors>(device, cover(samples_per_rank), inputs,
                      device.zeros<float>(samples_per_rank), truth, targets);

  const Buffer<float> weights = device.zeros<float>(count);
  const Buffer<float> own_weights =
      weights.subbuffer(world.rank() * weights_per_rank, weights_per_rank);
  const Buffer<float> errors = device.empty<float>(samples_per_rank);
  const Buffer<float> gradient = device.empty<float>(count);
  const Buffer<float> own_gradient = device.empty<float>(weights_per_rank);
  const float rate = 0.5F / static_cast<float>(samples_per_rank * world.size());
  for (int step = 0; step < steps; ++step) {
    launch<find_errors>(device, cover(samples_per_rank), inputs, targets, weights, errors);
    launch<find_gradient>(device, cover(count), inputs, errors, gradient);
    world.reduce_scatter(device, gradient, own_gradient);
    launch<descend>(device, cover(weights_per_rank), own_weights, own_gradient, rate);
    world.all_gather(device, own_weights, weights);
  }

  const Buffer<float> worst = device.zeros<float>(1);
  launch<find_worst>(device, Grid{}, errors, worst);
  world.all_reduce(device, worst, worst, collectives::Reduction::max);
  const float error = worst.read()[0];
  if (world.rank() == 0) {
    std::printf("%d ranks on %s, through %s: the largest error after %d steps is %.1e\n",
                world.size(), device.properties().description.c_str(),
                world.transport() == collectives::Transport::nccl ? "NCCL" : "MPI", steps, error);
  }
  // Weights of 0 would also fit a truth that never arrived.
  return error < 1e-4 && std::abs(weights.read()[0] - normal_numbers(1, 0)[0]) < 1e-4;
}

}  // namespace

int main() {
  try {
    return fit() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "collectives: %s\n", error.what());
    return 1;
  }
}
