#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sim/physics/photon/compton.h"
#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/photoelectric.h"
#include "tests/sim/physics/photon/fixture.h"
#include "tests/support/reference.h"

namespace voxdose {
namespace {

double attenuation(const Bench& bench, uint32_t material, float energy_mev) {
  return bench.view.total(material, bench.view.interval(energy_mev)).at(energy_mev);
}

double energy_transfer(const Bench& bench, uint32_t material, float energy_mev) {
  return bench.view.kerma(material, bench.view.interval(energy_mev)).mev_cm2_g.at(energy_mev) / energy_mev;
}

TEST(PhotonTables, AgreeWithQuotedNistValues) {
  const Bench bench{"water", "Pb"};
  EXPECT_NEAR(attenuation(bench, 0, 0.03f) / 0.3756, 1, 0.003);
  EXPECT_NEAR(attenuation(bench, 0, 1) / 0.07072, 1, 0.003);
  EXPECT_NEAR(attenuation(bench, 0, 10) / 0.02219, 1, 0.003);
  EXPECT_NEAR(attenuation(bench, 1, 0.1f) / 5.549, 1, 0.01);
  EXPECT_NEAR(energy_transfer(bench, 0, 0.06f) / 0.03190, 1, 0.005);
  EXPECT_NEAR(energy_transfer(bench, 0, 1) / 0.03103, 1, 0.005);
}

struct NistCase {
  const char* file;
  Material material;
  double attenuation_tolerance;
  double transfer_to_mev;  ///< Above this, NIST's values are lower by what the electrons radiate.
  double transfer_tolerance;
};

TEST(PhotonTables, AgreeWithTheNistTables) {
  const Material bone{"bone",
                      1.92,
                      {{1, 0.034},
                       {6, 0.155},
                       {7, 0.042},
                       {8, 0.435},
                       {11, 0.001},
                       {12, 0.002},
                       {15, 0.103},
                       {16, 0.003},
                       {20, 0.225}},
                      112};
  const std::vector<Material> others = Bench::find_all({"water", "Al", "Pb"});
  const std::vector<NistCase> cases{{"photon-water.csv", others[0], 0.003, 1, 0.005},
                                    {"photon-bone-icru44.csv", bone, 0.005, 0.6, 0.01},
                                    {"photon-aluminium.csv", others[1], 0.005, 0.6, 0.01},
                                    {"photon-lead.csv", others[2], 0.01, 0.15, 0.02}};
  for (const NistCase& nist : cases) {
    const auto path = shared_file(std::string("reference/tables/") + nist.file);
    if (!path) GTEST_SKIP() << "the reference table " << nist.file << " is not here";
    const ReferenceTable table(*path);
    const Bench bench(std::vector{nist.material});
    const std::vector<double>& energies = table.column("energy_MeV");
    for (std::size_t i = 0; i < energies.size(); ++i) {
      // The libraries place edges differently, so rows on an edge, or among the M edges, cannot be compared.
      if (energies[i] < 0.005 || std::ranges::count(energies, energies[i]) > 1) continue;
      SCOPED_TRACE(std::string(nist.file) + " at " + std::to_string(energies[i]));
      const auto energy_mev = static_cast<float>(energies[i]);
      // Just below lead's K edge, anomalous scattering lowers EPDL97's coherent part. NIST leaves it out.
      const bool anomalous = nist.material.name == "lead" && energies[i] == 0.08;
      EXPECT_NEAR(attenuation(bench, 0, energy_mev) / table.column("mu_over_rho_cm2_g")[i], 1,
                  anomalous ? 0.025 : nist.attenuation_tolerance);
      const double ratio = energy_transfer(bench, 0, energy_mev) / table.column("mu_en_over_rho_cm2_g")[i];
      EXPECT_GT(ratio, 1 - nist.transfer_tolerance);
      if (energies[i] <= nist.transfer_to_mev) {
        EXPECT_LT(ratio, 1 + nist.transfer_tolerance);
      }
    }
  }
}

TEST(PhotonTables, JumpAtTheKEdgeOfLeadWithinOneFloat) {
  const Bench bench{"Pb"};
  const float edge_mev = 0.08829f;
  const float below_mev = std::nextafter(edge_mev, 0.f);
  // NIST's values on the two sides of its edge, at 88.00 keV.
  EXPECT_NEAR(attenuation(bench, 0, below_mev) / 1.910, 1, 0.06);
  EXPECT_NEAR(attenuation(bench, 0, edge_mev) / 7.683, 1, 0.03);
  const auto absorb = [&](float mev) {
    return sample_photoelectric(bench.view, 0, bench.view.interval(mev), mev, 0.1f);
  };
  EXPECT_EQ(absorb(edge_mev).electron_mev, 0);
  EXPECT_GT(absorb(below_mev).electron_mev, 0.07f);
}

TEST(PhotonTables, FollowTheDataOfEveryElementAtBothEndsOfEveryInterval) {
  std::vector<Material> materials;
  for (int z = 1; z <= kMaxAtomicNumber; ++z)
    materials.push_back(find_built_in_material(element(z).symbol).value());
  const Bench bench(materials);
  const std::vector<float>& nodes = bench.tables.nodes_mev();
  ASSERT_EQ(nodes.size(), bench.view.interval_count + 1);
  EXPECT_GT(nodes.back(), kMaxEnergyMev);
  for (uint32_t material = 0; material < materials.size(); ++material) {
    const auto [per_gram, data] = atoms_of(materials[material]).front();
    for (uint32_t interval = 0; interval < bench.view.interval_count; ++interval) {
      const PhotonChannels channels = bench.view.channels(material, interval);
      for (const float mev : {nodes[interval], std::nextafter(nodes[interval + 1], 0.f)}) {
        ASSERT_EQ(bench.view.interval(mev), interval);
        const double barn = data.coherent.at(mev) + data.incoherent.at(mev) + data.photoelectric.at(mev) +
                            data.pair.at(mev) + data.triplet.at(mev);
        const float total = channels.total.at(mev);
        ASSERT_NEAR(total / (barn * 1e-24 * kAvogadro * per_gram), 1, 2e-3) << data.z << " at " << mev;
        ASSERT_TRUE(mev >= kPairThresholdMev || channels.up_to_rayleigh.at(mev) == total);
        const float kerma = bench.view.kerma(material, interval).mev_cm2_g.at(mev);
        ASSERT_TRUE(kerma > 0 && kerma < total * mev) << data.z << " at " << mev;
        const PhotoEvent event = sample_photoelectric(bench.view, material, interval, mev, 0.3f);
        ASSERT_GE(event.electron_mev, 0);
      }
    }
  }
}

TEST(PhotonTables, VacuumIsZeroAndAnImpossibleRangeIsRefused) {
  for (const auto& materials : {Bench::find_all({"vacuum"}), Bench::find_all({"vacuum", "water"})}) {
    const Bench bench(materials);
    for (const float energy_mev : {0.001f, 1.f, 50.f}) {
      EXPECT_EQ(attenuation(bench, 0, energy_mev), 0);
      EXPECT_EQ(energy_transfer(bench, 0, energy_mev), 0);
    }
    EXPECT_THROW(PhotonTables(bench.materials, 64), std::invalid_argument);
    EXPECT_THROW(PhotonTables(bench.materials, 0), std::invalid_argument);
  }
}

TEST(PhotonTables, DoNotDependOnWhereTheyEnd) {
  const Bench bench{"bone"};
  for (const float energy_mev : {0.001f, 0.0624f, 0.0625f, 0.999f, 1.03f}) {
    const PhotonTables tables(bench.materials, energy_mev);
    TableMemory memory;
    const PhotonTablesView view = tables.view(memory);
    EXPECT_GT(tables.nodes_mev().back(), energy_mev);
    EXPECT_EQ(view.kerma(0, view.interval(energy_mev)).mev_cm2_g.at(energy_mev),
              bench.view.kerma(0, bench.view.interval(energy_mev)).mev_cm2_g.at(energy_mev));
  }
}

/// The kerma coefficient from the samplers. The numbers that matter most are stratified, to resolve 0.1%.
double sampled_kerma(const PhotonTablesView& view, uint32_t material, float energy_mev) {
  constexpr uint32_t kSamples = 1 << 18;
  const uint32_t interval = view.interval(energy_mev);
  Rng rng{.seed = 12, .history = material};
  double compton_mev = 0;
  double photoelectric_mev = 0;
  for (uint32_t i = 0; i < kSamples; ++i) {
    RandomWords w = rng.words();
    RandomWords cascade = rng.words();
    // Multiples of the golden ratio and of sqrt(2) fill a square evenly together with i.
    w.a = i << 14 | (i * 0x9E3779B9) >> 18;
    cascade.a = i * 0x6A09E667;
    const auto fluorescence_mev = [&](uint32_t vacancy) {
      if (vacancy == 0) return 0.f;
      const Fluorescence photons = sample_fluorescence(view, vacancy, cascade);
      return photons.first_mev + photons.second_mev;
    };
    const ComptonEvent scatter = sample_compton(view, material, energy_mev, w, rng);
    compton_mev += energy_mev - scatter.photon_mev - fluorescence_mev(scatter.vacancy);
    const PhotoEvent absorption =
        sample_photoelectric(view, material, interval, energy_mev, uniform_from(w.a));
    photoelectric_mev += energy_mev - fluorescence_mev(absorption.vacancy);
  }
  const PhotonChannels channels = view.channels(material, interval);
  const double compton = channels.compton.at(energy_mev);
  const double photoelectric = channels.up_to_photoelectric.at(energy_mev) - compton;
  const double pair = channels.total.at(energy_mev) - channels.up_to_rayleigh.at(energy_mev);
  return (compton * compton_mev + photoelectric * photoelectric_mev) / kSamples +
         pair * (energy_mev - kPairThresholdMev);
}

TEST(PhotonTables, KermaIsTheMeanOfTheSamplers) {
  const Bench bench{"water", "bone", "I", "Pb"};
  for (uint32_t material = 0; material < 4; ++material) {
    for (const float mev : {0.005f, 0.0175f, 0.034f, 0.06f, 0.09f, 0.14f, 0.45f, 1.1f, 4.5f, 20.f}) {
      const double ratio =
          energy_transfer(bench, material, mev) * mev / sampled_kerma(bench.view, material, mev);
      EXPECT_NEAR(ratio, 1, 1e-3) << bench.materials[material].name << " at " << mev;
    }
  }
}

}  // namespace
}  // namespace voxdose
