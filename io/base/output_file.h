#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

namespace voxdose {

/// Throws InputError if the two are one file, whether by name or through links.
void refuse_input_as_output(const std::filesystem::path& input, const std::filesystem::path& output);

/// A file that appears whole or not at all: it is written beside its path, then renamed. It takes the
/// permissions of the file that it replaces.
class OutputFile {
 public:
  /// Throws InputError unless the file could be written now. It leaves nothing on the disk, so it can come
  /// before a long run. The draft's name ends in `draft_suffix`, for writers that go by it.
  OutputFile(const std::filesystem::path& path, bool overwrite, std::string_view draft_suffix = "");
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes a draft that was not committed.
  ~OutputFile();

  /// Makes an empty draft that only its owner can read, for a writer to fill, and returns its path.
  [[nodiscard]] const std::filesystem::path& start_draft() const;
  /// Starts a draft, and calls `write` with its path. A file system such as ext4 sends a file to the disk
  /// before it lets it replace another. So if there is one to replace, the draft is sent as it is written.
  void write_draft(const std::function<void(const std::filesystem::path&)>& write) const;
  [[nodiscard]] const std::filesystem::path& draft_path() const { return draft_; }
  /// The output as the user named it, and with its links resolved.
  [[nodiscard]] const std::filesystem::path& shown_path() const { return shown_; }
  [[nodiscard]] const std::filesystem::path& target_path() const { return target_; }

  /// Denies the group, or others, access to the output if they may not read `source`.
  void keep_as_private_as(const std::filesystem::path& source);

  [[nodiscard]] std::optional<std::size_t> free_bytes() const;

  /// Waits until the draft is on the disk, where it survives a power cut.
  void flush() const;

  /// Moves the draft into place. If a file has appeared there that may not be replaced, the draft gets a name
  /// beside it, and InputError says which. Another draft may follow, and replaces this one.
  void commit();

 private:
  void set_permissions() const;

  std::filesystem::path shown_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  bool overwrite_;
  std::filesystem::perms new_permissions_{};  ///< What a new file gets in this folder.
  std::filesystem::perms withheld_{};
  std::optional<std::pair<std::uint64_t, std::uint64_t>> committed_;  ///< Its inode and size.
};

/// While it lives, keeps other runs from writing an output, by a lock on a hidden file beside it. The system
/// frees that however the process ends, and the next holder then removes the draft that was left. On a file
/// system without locks it does nothing.
class OutputLock {
 public:
  /// Throws InputError if another process holds it.
  explicit OutputLock(const OutputFile& output);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace voxdose
