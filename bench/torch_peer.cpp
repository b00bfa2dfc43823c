#include "torch_peer.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "benchmark.hpp"
#include "host.hpp"

namespace cubist::bench {

TorchPeer::TorchPeer(const Device& device, const std::string& name,
                     const std::vector<std::int64_t>& sizes)
    : name_(name) {
  std::vector<std::string> words{"python3", beside_program("share/bench/torch_peer.py"),
                                 device.properties().name, name};
  for (const std::int64_t size : sizes) words.push_back(std::to_string(size));
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  socket_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);  // ours may be JSON
  if (pid_t process = 0;
      posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ) == 0) {
    process_ = process;
  }
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
}

TorchPeer::~TorchPeer() {
  close(socket_);
  if (!process_) return;
  kill(*process_, SIGTERM);
  waitpid(*process_, nullptr, 0);
}

std::string TorchPeer::read_line() {
  std::string line;
  for (char c = 0; read(socket_, &c, 1) == 1; line += c) {
    if (c == '\n') return line;
  }
  throw std::runtime_error("PyTorch's " + name_ + " ended without an answer");
}

void TorchPeer::wait_until_ready() {
  if (is_ready_) return;
  if (!process_) throw Skipped("python3 is not installed");
  if (const std::string answer = read_line(); answer != "ready") throw Skipped(answer);
  is_ready_ = true;
}

void TorchPeer::switch_to(const std::string& name, const std::vector<std::int64_t>& sizes) {
  std::string request = name_ = name;
  for (const std::int64_t size : sizes) request += " " + std::to_string(size);
  request += "\n";
  send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
  is_ready_ = false;
}

double TorchPeer::seconds_each(int count) {
  wait_until_ready();
  const std::string request = std::to_string(count) + "\n";
  send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
  return std::stod(read_line());
}

}  // namespace cubist::bench
