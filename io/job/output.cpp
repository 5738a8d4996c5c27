#include "io/job/output.h"

#include <fmt/ranges.h>
#include <sys/xattr.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <stdexcept>

#include "io/base/json.h"
#include "io/base/text_file.h"
#include "io/report/summaries.h"
#include "io/result/result_file.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr const char* kFolderAttribute = "user.voxdose.configuration_folder";

/// Returns the folder of a result's configuration, and so where its CT can be found again. A folder may be
/// named after the patient, so a file keeps this as an extended attribute: that stays with it on its disk,
/// and no copy that is sent has it. The folder is empty if the file system has no such attributes.
std::filesystem::path configuration_folder(const std::filesystem::path& result) {
  std::string folder(PATH_MAX, '\0');
  folder.resize(
      std::max<ssize_t>(0, getxattr(result.c_str(), kFolderAttribute, folder.data(), folder.size())));
  return folder;
}

/// Any text is tried as a path, so that no key that names a file can be missed.
void refuse_named_file(const JsonNode& node, const std::string& output) {
  if (node.is_text()) refuse_input_as_output(node.path(), output);
  if (node.is_list()) {
    for (const JsonNode& item : node.items(0, SIZE_MAX)) refuse_named_file(item, output);
  }
  if (!node.is_object()) return;
  for (const auto& [key, member] : node.members()) {
    if (key != "description" || !member.is_text()) refuse_named_file(member, output);
  }
}

/// Requires the suffix that a browser needs. That also protects results and configurations from --overwrite.
std::string html_path(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".html") || name.ends_with(".htm")) return path;
  throw InputError(path, "a report is a web page. Give it a name that ends in .html.");
}

/// The suffix keeps --overwrite from replacing a scan or a plan.
std::string json_path(const std::string& path) {
  if (lower_case(path).ends_with(".json")) return path;
  throw InputError(path, "this file is JSON. Give it a name that ends in .json.");
}

}  // namespace

void write_whole(OutputFile& file, const JobHooks& hooks,
                 const std::function<void(const std::filesystem::path&)>& write) {
  const std::shared_ptr<void> cleanup = hooks.on_draft ? hooks.on_draft(file.draft_path(), {}) : nullptr;
  file.write_draft(write);
  file.commit();
}

Doses ResultInput::doses(const GridParts& parts) const {
  if (const auto* result = std::get_if<Result>(&in_memory)) return result->doses();
  if (const auto* doses = std::get_if<std::shared_ptr<const Doses>>(&in_memory)) return **doses;
  if (!is_file()) throw InputError(name, "this is an image. Give a result.");
  Doses read = read_doses(name, parts);
  read.record.configuration_folder = configuration_folder(name);
  return read;
}

InfluenceMatrix ResultInput::influence() const {
  if (is_file()) return read_influence_matrix(name);
  const auto* result = std::get_if<Result>(&in_memory);
  if (result == nullptr || !result->record.matrix) refuse_without_matrix(name);
  return result->influence();
}

EarlierRun ResultInput::earlier_run() const {
  if (is_file()) return read_earlier_run(name);
  if (const auto* result = std::get_if<Result>(&in_memory)) return as_earlier_run(*result, name);
  throw InputError(name, "this dose has no sums, since no run made it. Give the result of a run.");
}

void refuse_configured_input_as_output(const Configuration& configuration, const std::string& output) {
  std::error_code error;
  if (!std::filesystem::exists(output, error)) return;
  if (std::filesystem::equivalent(configuration.file_name, output, error))
    throw InputError(output, "this is the configuration itself. Give the output another name.");
  refuse_named_file(JsonDocument(configuration.text, configuration.file_name).root(), output);
}

ResultOutput::ResultOutput(const std::string& path, bool overwrite, const JobHooks& hooks)
    : file_(path, overwrite),
      lock_(file_),
      cleanup_(hooks.on_draft ? hooks.on_draft(file_.draft_path(), lock_.path()) : nullptr) {}

void ResultOutput::comes_of(const ResultInput& input) {
  if (!input.is_file()) return;
  file_.keep_as_private_as(input.name);
  if (configuration_folder_.empty()) configuration_folder_ = configuration_folder(input.name);
}

void ResultOutput::save(const Result& result) {
  file_.write_draft([&](const std::filesystem::path& draft) { write_result(draft, result); });
  commit(result.record);
}

void ResultOutput::save(const Doses& weighted) {
  file_.write_draft([&](const std::filesystem::path& draft) { write_result(draft, weighted); });
  commit(weighted.record);
}

void ResultOutput::save_copy_of(const std::filesystem::path& result) {
  // Not copy_file, which would give the draft the permissions of the original.
  std::ofstream draft(file_.start_draft(), std::ios::binary);
  draft << open_input(result).rdbuf();
  draft.close();
  if (!draft)
    throw std::runtime_error(fmt::format("cannot write {}. Is its disk full?", file_.shown_path().string()));
  commit(read_doses(file_.draft_path()).record);
}

void ResultOutput::commit(const RunRecord& record) {
  const std::string folder =
      record.configuration_folder.empty() ? configuration_folder_.string() : record.configuration_folder;
  if (!record.patient.frame_of_reference_uid.empty() && !folder.empty())
    setxattr(file_.draft_path().c_str(), kFolderAttribute, folder.c_str(), folder.size(), 0);
  // Waiting for the disk can take seconds, which a short run had better spend on being repeated.
  constexpr double kSecondsWorthFlushing = 30;
  if (record.transport_seconds > kSecondsWorthFlushing && !record.is_weighted) file_.flush();
  file_.commit();
}

void require_result_path(const std::string& path, bool overwrite) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
  // Some inputs have no name in the configuration: a CT's slices, or the data that a header points to.
  if (!may_be_result(path)) {
    throw InputError(path,
                     "this file exists and is not a result, so it may be an input. Give -o another name, "
                     "such as dose.h5.");
  }
  if (!overwrite) {
    throw InputError(path,
                     "the file exists. Pass --resume to continue it or --overwrite to replace it, or choose "
                     "another name.");
  }
}

JsonFile::JsonFile(const std::string& path, bool overwrite) : file_(json_path(path), overwrite) {}

std::string JsonFile::write(std::string_view label, const std::string& text, const JobHooks& hooks) {
  write_whole(file_, hooks, [&](const std::filesystem::path& draft) {
    std::ofstream stream(draft, std::ios::binary);
    stream << text;
    stream.close();
    if (!stream)
      throw std::runtime_error(
          fmt::format("cannot write {}. Is its disk full?", file_.shown_path().string()));
  });
  TextReport line;
  line.row(label, "{}", file_.shown_path().string());
  return line.str();
}

ReportFile::ReportFile(const std::string& path, bool overwrite) : file_(html_path(path), overwrite) {}

std::string ReportFile::write(const ReportContent& content, const JobHooks& hooks) {
  std::array<int, 3> block{};
  write_whole(file_, hooks,
              [&](const std::filesystem::path& draft) { block = write_report(draft, content); });
  if (block != std::array{1, 1, 1}) {
    hooks.note(fmt::format(
        "to keep the page small, its slices show blocks of {} voxels. Its tables use every voxel.",
        fmt::join(block, " x ")));
  }
  TextReport text;
  text.row("Report", "{}", format_file(file_.shown_path()));
  return text.str();
}

}  // namespace voxdose
