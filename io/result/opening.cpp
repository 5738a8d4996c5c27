#include "io/result/opening.h"

#include <cstdint>

#include "io/base/text_file.h"
#include "io/result/groups.h"
#include "io/result/result_file.h"
#include "sim/core/input_error.h"

namespace voxdose::hdf5 {
namespace {

void check_format(const H5::Group& root, const std::string& where) {
  const bool has_version = root.attrExists("format_version");
  const std::uint64_t format = has_version ? read_number<std::uint64_t>(root, "format_version") : 0;
  if (format > kResultFormatVersion) {
    throw InputError(where, "the result has format {}, and this version reads up to {}. Use a newer voxdose.",
                     format, kResultFormatVersion);
  }
  if (!has_version || !root.nameExists("dose")) {
    throw InputError(where, "this HDF5 file is not a voxdose result. Give a file that `voxdose run` wrote.");
  }
}

Exposure read_exposure(const H5::Group& root) {
  Exposure exposure;
  const auto positive = [&](const char* name) {
    const auto value = read_number<double>(root, name);
    require(std::isfinite(value) && value > 0, "its normalization is impossible");
    return value;
  };
  if (root.attrExists("histories_delivered")) exposure.histories_delivered = positive("histories_delivered");
  if (root.attrExists("scale_uncertainty")) exposure.scale_uncertainty = positive("scale_uncertainty");
  if (root.attrExists("beam_quality"))
    exposure.output = {read_text(root, "beam_quality"), positive("beam_intensity"),
                       positive("beam_mean_MeV")};
  return exposure;
}

PatientIdentity read_patient(const H5::Group& root) {
  PatientIdentity patient;
  if (!root.nameExists("patient")) return patient;
  const H5::Group group = root.openGroup("patient");
  // Format 1 has them all, unless a user has deleted some.
  for (const dicom::PatientField& field : dicom::kPatientFields) {
    if (group.attrExists(field.name)) patient.*field.value = read_text(group, field.name);
  }
  return patient;
}

RunEnding read_ending(const H5::Group& root) {
  const auto reason = stop_reason_named(read_text(root, "stop_reason"));
  require(reason.has_value(), "its stop_reason is unknown");
  RunEnding ending;
  ending.reason = *reason;
  if (!root.attrExists("target_uncertainty")) return ending;
  ending.target_uncertainty = read_number<double>(root, "target_uncertainty");
  if (root.attrExists("target_region")) ending.target_region = read_text(root, "target_region");
  ending.next_test = read_number<std::uint64_t>(root, "next_test");
  return ending;
}

}  // namespace

void with_result(const std::filesystem::path& path, const std::function<void(const H5::Group&)>& read) {
  const std::string where = path.string();
  open_input(path);  // For its messages, which say more than HDF5's.
  H5::Exception::dontPrint();
  try {
    if (!H5::H5File::isHdf5(where)) {
      throw InputError(where, "this is not an HDF5 file. Give a result that `voxdose run` wrote.");
    }
    const H5::H5File file(where, H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access_without_locks());
    const H5::Group root = file.openGroup("/");
    check_format(root, where);
    read(root);
  } catch (const H5::Exception& error) {
    throw InputError(where, "the result is damaged or cut short ({}). Copy it again, or repeat the run.",
                     error.getDetailMsg());
  }
}

RunRecord read_record(const H5::Group& root) {
  return {.version = read_text(root, "version"),
          .physics_revision =
              root.attrExists("physics_revision") ? read_number<std::uint32_t>(root, "physics_revision") : 1,
          .description = read_text(root, "description"),
          .config = read_text(root, "config"),
          .device = read_text(root, "device"),
          .histories = read_number<std::uint64_t>(root, "histories"),
          .seed = read_number<std::uint64_t>(root, "seed"),
          .first_history = read_number<std::uint64_t>(root, "first_history"),
          .analog = read_number<std::uint8_t>(root, "analog") != 0,
          .electron_transport = read_number<std::uint8_t>(root, "electron_transport") != 0,
          .transport_seconds = read_number<double>(root, "transport_seconds"),
          .device_bytes = read_number<std::uint64_t>(root, "device_bytes"),
          .limits = {.photon_cutoff_mev = read_number<double>(root, "photon_cutoff_MeV"),
                     .delta_threshold_mev = read_number<double>(root, "delta_threshold_MeV"),
                     .electron_cutoff_mev = read_number<double>(root, "electron_cutoff_MeV")},
          .patient = read_patient(root),
          .has_whole_patient = read_number<std::uint64_t>(root, "format_version") == 1,
          .ending = read_ending(root),
          .exposure = read_exposure(root),
          .matrix = read_matrix_layout(root),
          .is_weighted = root.nameExists("weights")};
}

Grid read_grid(const H5::Group& root) {
  Grid grid;
  read_numbers<double>(root, "voxel_cm", grid.voxel_cm);
  read_numbers<double>(root, "corner_cm", grid.corner_cm);
  const auto shape = shape_of(root.openDataSet("dose"));
  for (std::size_t i = 0; i < 3; ++i) {
    const hsize_t count = shape[2 - i];
    const double far_cm = grid.corner_cm[i] + static_cast<double>(count) * grid.voxel_cm[i];
    require(count <= kMaxVoxelsPerAxis && std::isfinite(far_cm) && far_cm > grid.corner_cm[i],
            "its grid is impossible");
    grid.shape[i] = static_cast<int>(count);
  }
  return grid;
}

}  // namespace voxdose::hdf5
