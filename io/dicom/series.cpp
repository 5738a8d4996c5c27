// Finds a series among the files of a folder, and reads it as one volume.

#include "io/dicom/series.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "io/dicom/slice.h"
#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace dicom;
namespace fs = std::filesystem;

constexpr std::size_t kMaxFiles = 100'000;
constexpr std::size_t kMaxSeriesListed = 12;
constexpr float kAirHu = -1000;
constexpr double kDensestTissueHu = 3000;

using Series = std::vector<ImageInstance>;

std::vector<Series> find_series(const fs::path& path) {
  std::map<std::string, Series> by_uid;
  std::size_t other_files = 0;
  const std::vector<fs::path> paths = list_files(path);
  std::vector<std::optional<ImageInstance>> files(paths.size());
  run_tasks(paths.size(), [&](std::size_t i) { files[i] = read_instance(paths[i]); });
  for (std::optional<ImageInstance>& file : files) {
    if (!file) continue;
    if (file->slices.empty()) {
      ++other_files;
    } else {
      by_uid[file->series_uid].push_back(std::move(*file));
    }
  }
  if (by_uid.empty()) {
    throw InputError(
        path.string(),
        "{}. Name a folder of DICOM slices, or a .nii, .nii.gz, .mha, .mhd, .nrrd or .nhdr file.",
        other_files == 0 ? "found no DICOM file, and no image's suffix"
                         : "found DICOM data, such as a plan or a localizer, but no slices of a scan");
  }
  std::vector<Series> all;
  all.reserve(by_uid.size());
  for (auto& entry : by_uid) all.push_back(std::move(entry.second));
  return all;
}

std::string describe(const Series& series) {
  const ImageInstance& first = series.front();
  std::size_t slices = 0;
  for (const ImageInstance& file : series) slices += file.slices.size();
  return fmt::format("{} series {} {}, {} slices, UID {}", first.modality, printable(first.series_number),
                     in_quotes(first.series_description), slices, printable(first.series_uid));
}

std::string describe(const std::vector<Series>& all) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(all.size(), kMaxSeriesListed); ++i) texts.push_back(describe(all[i]));
  if (all.size() > texts.size()) texts.push_back(fmt::format("and {} more", all.size() - texts.size()));
  return fmt::format("{}", fmt::join(texts, "; "));
}

Series choose_series(std::vector<Series> all, const SeriesChoice& choice, const std::string& where) {
  const auto keep = [&](const auto& fits, const std::string& lack, std::string_view remedy) {
    if (std::ranges::none_of(all, [&](const Series& series) { return fits(series.front()); }))
      throw InputError(where, "{}. It holds: {}. {}", lack, describe(all), remedy);
    std::erase_if(all, [&](const Series& series) { return !fits(series.front()); });
  };
  if (!choice.series.empty()) {
    keep(
        [&](const ImageInstance& file) {
          return file.series_uid == choice.series || file.series_number == choice.series ||
                 lower_case(file.series_description) == lower_case(choice.series);
        },
        fmt::format("there is no series {}", in_quotes(choice.series)),
        "Set \"series\" to a number, description or UID.");
  }
  if (!choice.modality.empty()) {
    keep([&](const ImageInstance& file) { return choice.modality.find(file.modality) != std::string::npos; },
         fmt::format("this is not a {} scan{}", choice.modality,
                     choice.modality == "CT" ? ", so it is not in Hounsfield units" : ""),
         "Name another series or folder.");
  }
  if (all.size() > 1) {
    throw InputError(where, "the choice of series is ambiguous: {}. Set \"series\" to the {} of one.",
                     describe(all), choice.series.empty() ? "number, description or UID" : "UID");
  }
  return std::move(all.front());
}

/// Returns the number of padding pixels. A padding value that tissue could have is a mistake in the header.
std::size_t rescale(std::span<const float> stored, const ImageInstance& file, const Slice& slice,
                    std::span<float> values) {
  const double slope = slice.slope;
  const double intercept = slice.intercept;
#pragma omp simd
  for (std::size_t i = 0; i < stored.size(); ++i)
    values[i] = static_cast<float>(slope * stored[i] + intercept);
  if (!file.padding) return 0;
  const auto [low, high] = *file.padding;
  std::size_t padded = 0;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (stored[i] < low || stored[i] > high || (values[i] >= kAirHu && values[i] <= kDensestTissueHu))
      continue;
    values[i] = kAirHu;
    ++padded;
  }
  return padded;
}

std::vector<float> read_values(const Series& files, const SliceStack& stack, const std::string& where,
                               Notes& notes) {
  // A multi-frame file is in memory as read, as decoded and as floats.
  require_image_memory(stack.lattice, sizeof(float) * (files[0].slices.size() > 1 ? 3 : 1), where);
  std::vector<std::vector<std::size_t>> places(files.size());
  for (std::size_t i = 0; i < stack.slices.size(); ++i) places[stack.slices[i].file].push_back(i);

  std::vector<float> values = large_vector<float>(stack.lattice.voxel_count());
  const std::size_t pixels = values.size() / stack.slices.size();
  const auto read_one = [&](std::size_t& padded, std::size_t i) {
    if (places[i].empty()) return;
    const std::vector<float> stored = read_stored_values(files[i]);
    for (const std::size_t place : places[i]) {
      const Slice& slice = stack.slices[place];
      padded += rescale(std::span(stored).subspan(slice.frame * pixels, pixels), files[i], slice,
                        std::span(values).subspan(place * pixels, pixels));
    }
  };
  if (const auto padded = add_up<std::size_t>(files.size(), read_one, 1); padded > 0)
    notes.push_back(fmt::format("{}: {} voxels are marked as not scanned, and count as air.", where, padded));
  return values;
}

}  // namespace

std::vector<fs::path> list_files(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> paths;
  std::size_t entries = 0;
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (++entries > kMaxFiles)
      throw InputError(path.string(), "it holds more than {} files. Name the series' own folder.", kMaxFiles);
    if (std::error_code ignored; entry->is_regular_file(ignored)) paths.push_back(entry->path());
  }
  if (error) throw InputError(path.string(), "cannot be listed: {}. Check the permissions.", error.message());
  std::ranges::sort(paths);
  return paths;
}

std::vector<ImageInstance> dicom::find_one_series(const fs::path& path, const SeriesChoice& choice) {
  Series files = choose_series(find_series(path), choice, path.string());
  for (const ImageInstance& file : files) {
    if (file.fault) throw InputError(*file.fault);
  }
  return files;
}

ImageFile open_dicom(const fs::path& path, const SeriesChoice& choice) {
  const std::string where = path.string();
  Series files = find_one_series(path, choice);
  ImageFile image;
  SliceStack stack = stack_slices(files, where, image.notes);
  image.lattice = stack.lattice;
  image.patient = files[stack.slices[0].file].patient;
  if (const auto& emission = files[stack.slices[0].file].emission)
    image.emission = with_slices(*emission, stack.slices, where);
  for (const Slice& slice : stack.slices)
    image.ct_numbers = less_ordinary(image.ct_numbers, files[slice.file].ct_numbers);
  image.series = describe(files);
  image.read_values = [series = std::move(files), slices = std::move(stack), where](Notes& notes) {
    return read_values(series, slices, where, notes);
  };
  return image;
}

}  // namespace voxdose
