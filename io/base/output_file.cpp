#include "io/base/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <functional>
#include <future>
#include <random>
#include <string>
#include <system_error>
#include <vector>

#include "sim/core/input_error.h"

namespace voxdose {
namespace {

namespace fs = std::filesystem;

std::string random_tag() { return fmt::format("{:08x}", std::random_device()()); }

/// Returns false if `to` exists. The test and the move are one step, so two runs cannot both win.
bool rename_unless_exists(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // Network file systems lack that flag, but a hard link fails on an existing name too.
  if (errno != EEXIST && link(from.c_str(), to.c_str()) == 0) return fs::remove(from);
  if (errno == EEXIST || fs::exists(to)) return false;
  fs::rename(from, to);  // Some file systems have neither.
  return true;
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair{status.st_ino, status.st_size};
}

/// Returns the error number, or 0.
int create_empty(const fs::path& path, mode_t mode) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return errno;
  close(descriptor);
  return 0;
}

/// Gives `to` the owner, the group and the access control list of `from`. Returns false if it cannot have
/// that group or list, to which the group's permissions refer.
bool copy_ownership(const fs::path& from, const fs::path& to) {
  constexpr const char* kList = "system.posix_acl_access";
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return false;
  // Only root may give a file away.
  if (chown(to.c_str(), status.st_uid, status.st_gid) != 0 && chown(to.c_str(), -1, status.st_gid) != 0)
    return false;
  std::vector<char> list(1 << 16);  // The most that Linux allows.
  const ssize_t size = getxattr(from.c_str(), kList, list.data(), list.size());
  if (size > 0) return setxattr(to.c_str(), kList, list.data(), size, 0) == 0;
  removexattr(to.c_str(), kList);  // The folder's default list.
  return true;
}

/// Keeps sending what is written of a draft to the disk, until its writer has ended. First it frees the cache
/// of the file to be replaced, which the rename would do otherwise. Both only save time, and so may fail.
void send_to_disk(const fs::path& draft, const fs::path& replaced, const std::future<void>& written) {
  constexpr std::chrono::milliseconds kPause(2);
  if (const int old = open(replaced.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC); old >= 0) {
    posix_fadvise(old, 0, 0, POSIX_FADV_DONTNEED);
    close(old);
  }
  const int descriptor = open(draft.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  while (written.wait_for(kPause) == std::future_status::timeout)
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

/// Its last holder may have removed the file between our opening it and our locking it.
bool is_still_at(int descriptor, const fs::path& path) {
  struct stat held{};
  struct stat named{};
  if (fstat(descriptor, &held) != 0) return true;
  return stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

/// The lock file holds the name of its holder's draft.
void replace_draft_name(int descriptor, const fs::path& draft) {
  const std::string ours = draft.filename().string();
  std::array<char, 64> bytes{};
  const std::string left(bytes.data(),
                         std::max<ssize_t>(0, pread(descriptor, bytes.data(), bytes.size(), 0)));
  if (left.size() == ours.size() && left.starts_with(".voxdose-") && left.ends_with(".part") &&
      left.find('/') == std::string::npos) {
    unlink((draft.parent_path() / left).c_str());
  }
  // A failure shows when the result is written.
  [[maybe_unused]] const ssize_t written = pwrite(descriptor, ours.data(), ours.size(), 0);
}

}  // namespace

void refuse_input_as_output(const fs::path& input, const fs::path& output) {
  if (std::error_code error; fs::equivalent(input, output, error)) {
    throw InputError(output.string(), "this is an input of the command{}. Give the output another name.",
                     input == output ? "" : ", as " + input.string());
  }
}

OutputFile::OutputFile(const fs::path& path, bool overwrite, std::string_view draft_suffix)
    : shown_(path), overwrite_(overwrite) {
  const std::string where = path.empty() ? "the output" : path.string();
  const auto refuse = [&](const std::error_code& error) {
    throw InputError(where, "cannot be written: {}. Choose another path with -o.", error.message());
  };
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) refuse(error);
  if (!path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    throw InputError(where, "this is not a plain file. Give -o a file name such as dose{}.",
                     draft_suffix.empty() ? ".h5" : draft_suffix);
  }
  if (fs::exists(fs::symlink_status(path, error)) && !overwrite) {
    throw InputError(where, "the file exists. Pass --overwrite to replace it, or choose another name.");
  }
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) refuse({errno, std::generic_category()});

  target_ =
      fs::weakly_canonical(fs::absolute(path), error);  // Writes through a link rather than replacing it.
  if (error) refuse(error);
  if (!fs::is_directory(target_.parent_path(), error)) {
    throw InputError(where, "cannot be written: the folder {} does not exist. Create it first.",
                     target_.parent_path().string());
  }
  draft_ = target_.parent_path() / fmt::format(".voxdose-{}.part{}", random_tag(), draft_suffix);
  if (const int code = create_empty(draft_, 0666); code != 0) refuse({code, std::generic_category()});
  new_permissions_ = fs::status(draft_, error).permissions();
  fs::remove(draft_);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

const fs::path& OutputFile::start_draft() const {
  if (const int code = create_empty(draft_, 0600); code != 0)
    throw std::system_error(code, std::generic_category(), "cannot write " + shown_.string());
  return draft_;
}

void OutputFile::write_draft(const std::function<void(const fs::path&)>& write) const {
  const fs::path& draft = start_draft();
  std::future<void> sending;
  std::promise<void> writing;  // It ends first, however the writer does.
  if (std::error_code error; fs::exists(target_, error)) {
    sending = std::async(std::launch::async | std::launch::deferred, send_to_disk, draft, target_,
                         writing.get_future());
  }
  write(draft);
}

void OutputFile::keep_as_private_as(const fs::path& source) {
  using enum fs::perms;
  std::error_code error;
  const fs::perms allowed = fs::status(source, error).permissions();
  if ((allowed & group_read) == none) withheld_ |= group_all;
  if ((allowed & others_read) == none) withheld_ |= others_all;
}

void OutputFile::set_permissions() const {
  std::error_code ignored;  // Some file systems have no permissions.
  fs::perms permissions = new_permissions_;
  if (const fs::file_status replaced = fs::status(target_, ignored); fs::exists(replaced)) {
    permissions = replaced.permissions() & fs::perms::all;
    if (!copy_ownership(target_, draft_)) permissions &= ~fs::perms::group_all;
  }
  fs::permissions(draft_, permissions & ~withheld_, ignored);
}

std::optional<std::size_t> OutputFile::free_bytes() const {
  std::error_code error;
  const fs::space_info space = fs::space(target_.parent_path(), error);
  return error ? std::nullopt : std::optional<std::size_t>(space.available);
}

void OutputFile::flush() const {
  const int descriptor = open(draft_.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor >= 0 && fdatasync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot write " + shown_.string());
}

void OutputFile::commit() {
  set_permissions();
  const auto previous = std::exchange(committed_, identity_of(draft_));
  if (rename_unless_exists(draft_, target_)) return;
  if (overwrite_ || (previous && previous == identity_of(target_))) {
    fs::rename(draft_, target_);
    return;
  }
  fs::path beside = target_;
  beside.replace_filename(
      fmt::format("{}-{}{}", target_.stem().string(), random_tag(), target_.extension().string()));
  fs::rename(draft_, beside);
  throw InputError(shown_.string(),
                   "a file appeared here during the run, and was left alone. The result is in {}.",
                   beside.string());
}

OutputLock::OutputLock(const OutputFile& output) {
  const fs::path& target = output.target_path();
  // A hash, since the output's name may be as long as a name can be.
  path_ = target.parent_path() /
          fmt::format(".voxdose-{:016x}.lock", std::hash<std::string>{}(target.filename().string()));
  constexpr int kTries = 100;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) return;
    const int error = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (error == EWOULDBLOCK) {
      close(descriptor);
      throw InputError(output.shown_path().string(),
                       "another run is writing this file. Wait for it to end, or give -o another name.");
    }
    if (error != 0 || is_still_at(descriptor, path_)) {
      descriptor_ = descriptor;
      if (error == 0) replace_draft_name(descriptor, output.draft_path());
      return;
    }
    close(descriptor);
  }
}

OutputLock::~OutputLock() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace voxdose
