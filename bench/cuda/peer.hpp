#pragma once

// The peers' side of a CUDA device, through the driver's own API.

#include <cuda.h>

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <cubist/runtime/device.hpp>

#include "data.hpp"
#include "timing.hpp"

namespace cubist::bench {

inline void require(CUresult status, Location where = Location::current()) {
  if (status == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(status, &name);
  throw std::runtime_error(std::string(where.file) + ":" + std::to_string(where.line) + ": " +
                           (name != nullptr ? name : "an unknown CUDA error"));
}

/// The same conditions that Cubist's device has: the primary context and a non-blocking stream.
class PeerStream {
 public:
  explicit PeerStream(const Device& device) {
    const std::string& name = device.properties().name;
    require(cuInit(0));
    require(cuDeviceGet(&device_, std::stoi(name.substr(name.find(':') + 1))));
    CUcontext context = nullptr;
    require(cuDevicePrimaryCtxRetain(&context, device_));
    require(cuCtxSetCurrent(context));
    require(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  }
  PeerStream(const PeerStream&) = delete;
  PeerStream& operator=(const PeerStream&) = delete;
  ~PeerStream() {
    cuStreamDestroy(stream_);
    cuDevicePrimaryCtxRelease(device_);
  }

  [[nodiscard]] CUstream get() const { return stream_; }
  void sync() const { require(cuStreamSynchronize(stream_)); }

  /// Such as `sm_90`.
  [[nodiscard]] std::string architecture() const {
    int major = 0;
    int minor = 0;
    require(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_));
    require(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_));
    return "sm_" + std::to_string(major) + std::to_string(minor);
  }

 private:
  CUdevice device_ = 0;
  CUstream stream_ = nullptr;
};

/// Floats in device memory. Copies in and out are ordered on the stream, and waited for.
class PeerBuffer {
 public:
  /// Zeros.
  PeerBuffer(const PeerStream& stream, std::size_t count) : stream_(stream), count_(count) {
    require(cuMemAlloc(&address_, bytes()));
    require(cuMemsetD32Async(address_, 0, count_, stream_.get()));
  }
  PeerBuffer(const PeerStream& stream, const std::vector<float>& values)
      : PeerBuffer(stream, values.size()) {
    require(cuMemcpyHtoDAsync(address_, values.data(), bytes(), stream_.get()));
    stream_.sync();
  }
  PeerBuffer(const PeerBuffer&) = delete;
  PeerBuffer& operator=(const PeerBuffer&) = delete;
  ~PeerBuffer() { cuMemFree(address_); }

  [[nodiscard]] CUdeviceptr address() const { return address_; }
  [[nodiscard]] float* pointer() const { return reinterpret_cast<float*>(address_); }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(float); }

  void read(std::span<float> values) const {
    require(cuMemcpyDtoHAsync(values.data(), address_, values.size_bytes(), stream_.get()));
    stream_.sync();
  }
  [[nodiscard]] std::vector<float> read() const {
    std::vector<float> values(count_);
    read(values);
    return values;
  }

 private:
  const PeerStream& stream_;
  std::size_t count_;
  CUdeviceptr address_ = 0;
};

/// The speed of the device's memory. Making one checks it; calling it queues one more copy.
class PeerCopy {
 public:
  static constexpr const char* name = "device-to-device copy";

  PeerCopy(const PeerStream& stream, const std::vector<float>& values)
      : stream_(stream), source_(stream, values), copy_(stream, values.size()) {
    (*this)();
    require_close("the copy", copy_.read(), 0, [&](std::size_t i) { return values[i]; });
  }

  void operator()() const {
    require(cuMemcpyDtoDAsync(copy_.address(), source_.address(), copy_.bytes(), stream_.get()));
  }

 private:
  const PeerStream& stream_;
  PeerBuffer source_;
  PeerBuffer copy_;
};

}  // namespace cubist::bench
