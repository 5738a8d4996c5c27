#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/spectrum/spectrum_file.h"
#include "io/tables/table.h"

namespace voxdose {

// What the readers of the spectrum formats share.

/// A bin or a line as its file gives it.
struct FileBin {
  double low = 0;
  double high = 0;
  double weight = 0;
  std::string where;
};

/// Turns rows into MeV and shares of the particles. `meaning` must have a unit; the rest is false if absent.
Spectrum spectrum_of(const std::vector<FileBin>& rows, const SpectrumHints& meaning,
                     const std::string& file_name);

/// The narrow bins of a density that is linear between points, whose energies must rise. Their weights are
/// per energy.
std::vector<FileBin> bins_between(const std::vector<FileBin>& points);

/// Turns rows that hold upper edges, which must rise from `lowest`, into bins. An edge may repeat where
/// weights are per energy, which gives that bin none.
std::vector<FileBin> bins_below(std::vector<FileBin> rows, double lowest, bool may_repeat);

/// Returns what the file says, completed by the hints. Throws InputError where they disagree.
SpectrumHints combined(const SpectrumHints& from_file, const SpectrumHints& hints,
                       const std::string& file_name);

std::string_view unit_name(EnergyUnit unit);

/// Returns nothing unless the text is laid out as EGSnrc's spectra are.
std::optional<SpectrumFile> parse_egsnrc_spectrum(std::string_view text, const std::string& file_name,
                                                  const SpectrumHints& hints);

/// Returns nothing unless the text has the parameters of a TOPAS source's spectrum.
std::optional<SpectrumFile> parse_topas_spectrum(std::string_view text, const std::string& file_name,
                                                 const SpectrumHints& hints);

/// Returns nothing unless the first row is GATE's mode and lowest energy.
std::optional<SpectrumFile> as_gate_spectrum(const Table& table, const std::string& file_name,
                                             const SpectrumHints& hints);

/// Whether the table is two columns of numbers, and perhaps remarks.
bool is_pairs(const Table& table);

/// The rows of a table's energies and weights.
std::vector<FileBin> rows_of(const Table& table, std::size_t low, std::size_t high, std::size_t weight);

/// Whether all are alike, but for the rounding of energies that are printed with few digits.
bool are_equal_widths(const std::vector<double>& widths);

SpectrumFile parse_spectrum_table(std::string_view text, const std::string& file_name,
                                  const SpectrumHints& hints);

// What the names above a spectrum's columns say of them.

class ColumnName : public ColumnHeading {
 public:
  using ColumnHeading::ColumnHeading;

  /// The unit of a column of energies. That in "at 100 keV" or "per keV" is not one.
  [[nodiscard]] std::optional<EnergyUnit> energy_unit() const;
  [[nodiscard]] bool is_energy() const;
  [[nodiscard]] bool is_lower_edge() const;
  [[nodiscard]] bool is_upper_edge() const;
  [[nodiscard]] bool is_edge() const;
  [[nodiscard]] bool is_uncertainty() const;

  // These are for a column of weights.
  [[nodiscard]] std::optional<bool> is_per_energy() const;
  [[nodiscard]] bool is_energy_fluence() const;
  /// Whether it is a name such as "intensity", which stands for particles in some fields and for their energy
  /// in others.
  [[nodiscard]] bool may_count_energy() const;
  [[nodiscard]] bool is_not_a_spectrum() const;
  /// Whether it is a name such as "yield", which tables of a nuclide's lines have.
  [[nodiscard]] bool suggests_lines() const;
};

}  // namespace voxdose
