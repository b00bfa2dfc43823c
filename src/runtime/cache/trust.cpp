#include "runtime/cache/trust.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>

namespace cubist::runtime {
namespace {

namespace fs = std::filesystem;

enum class Role { file, folder, folder_above };

bool is_trusted(uid_t owner) {
  struct stat program{};
  return owner == geteuid() || owner == 0 ||
         (stat("/proc/self/exe", &program) == 0 && owner == program.st_uid);
}

/// Many systems give each user a group of the same name, and then let that group write new folders.
bool has_private_group(const fs::path& path, const struct stat& status) {
  if (getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0) return false;
  std::array<char, 4096> user_text{};
  std::array<char, 4096> group_text{};
  passwd user{};
  group its{};
  passwd* has_user = nullptr;
  group* has_group = nullptr;
  getpwuid_r(status.st_uid, &user, user_text.data(), user_text.size(), &has_user);
  getgrgid_r(status.st_gid, &its, group_text.data(), group_text.size(), &has_group);
  return has_user != nullptr && has_group != nullptr && user.pw_gid == status.st_gid &&
         std::string_view(user.pw_name) == its.gr_name && *its.gr_mem == nullptr;
}

std::string fault_of(const fs::path& path, const struct stat& status, Role role) {
  if (!is_trusted(status.st_uid)) return path.string() + " belongs to another user";
  // As in /tmp, nobody can replace what is ours; but anyone could add a journal beside the file.
  if (role == Role::folder_above && (status.st_mode & S_ISVTX) != 0) return {};
  const bool is_open =
      (status.st_mode & S_IWOTH) != 0 ||
      ((status.st_mode & S_IWGRP) != 0 && (role == Role::file || !has_private_group(path, status)));
  return is_open ? "other users can write " + path.string() : "";
}

/// Nothing if the path has a link in it.
std::optional<Trust> trust_along(const std::string& file) {
  Trust trust{.path = file, .fault = {}};
  Role role = Role::file;
  for (fs::path path = file;; path = path.parent_path()) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) {
      if (S_ISLNK(status.st_mode)) return std::nullopt;
      trust.exists |= role == Role::file;
      if (trust.fault.empty()) trust.fault = fault_of(path, status, role);
    }
    if (!path.has_relative_path()) return trust;
    role = role == Role::file ? Role::folder : Role::folder_above;
  }
}

}  // namespace

Trust trust_in(const std::string& file) {
  // Resolving takes several times as long, and each hit comes here.
  if (file.find("/..") == std::string::npos) {
    if (const std::optional<Trust> trust = trust_along(file)) return *trust;
  }
  std::error_code failure;
  const std::string resolved = fs::weakly_canonical(file, failure);
  const std::optional<Trust> trust = failure ? std::nullopt : trust_along(resolved);
  return trust.value_or(Trust{.path = file, .fault = "its path has a link that leads nowhere"});
}

}  // namespace cubist::runtime
