#include "io/tables/table.h"

#include <gtest/gtest.h>

#include "io/exchange/scan.h"
#include "io/tables/readers.h"
#include "io/tables/weights.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

Table table_of(std::string_view text) {
  return {text, "scan.csv", [](const Cells& cells) { return cells.size() > 1 && cells[0] == "depth"; },
          "depth"};
}

TEST(Table, ARowOfUnitsJoinsTheNames) {
  const Table table = table_of("depth,dose\ncm,1\n\n# Second try\n5,0.9\n");
  EXPECT_EQ(table.header(), (Cells{"depth cm", "dose 1"}));
  EXPECT_EQ(table.numbers(0), std::vector{5.0});
}

TEST(Table, AUnitAsARemarkLosesNoRow) {
  EXPECT_EQ(table_of("depth,dose,unit\n1,1,cm\n5,0.9,cm\n").numbers(0), (std::vector{1.0, 5.0}));
  EXPECT_EQ(table_of("depth,dose,unit\n1,1,cm\n").numbers(0), std::vector{1.0});
  EXPECT_THROW(static_cast<void>(table_of("depth,dose,unit\n#N/A,#N/A,cm\n5,0.9,cm\n").numbers(0)),
               InputError);
}

TEST(Table, IsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"depth,dose\n-1.5,1200\n2,850\n", "sep=;\ndepth;dose\n\u22121,5;1\u00a0200\n2;850\n",
        "depth;dose\n-1,5;1.200,0\n2;850\n", "depth;dose\n-1,5;1.200\n2;850\n",
        "depth,dose\n-1.5,\"1,200\"\n2,850\nTotal,2050\n",
        "```\ndepth | dose\n---|---\n-1.5 | 1200\n2 | 850\n```\n",
        "depth dose\n-1.5 1200 # peak\n2 850 again\n",
        "depth,\"dose\n(Gy)\",note\n-,-\n-1.5,1200,\"two\nlines\"\n2,850,2\" deep\n"}) {
    const Table table = table_of(text);
    EXPECT_EQ(table.numbers(0), (std::vector{-1.5, 2.0})) << text;
    EXPECT_EQ(table.numbers(1), (std::vector{1200.0, 850.0})) << text;
  }
}

TEST(Table, AMarkForThousandsIsNeverTakenForDecimals) {
  const auto refusal = [](auto parse) { return mentions(refusal_of(parse), {"thousands", "1200 or 1.2"}); };
  for (const std::string number : {"1.200", "1,200"}) {
    for (const char separator : {';', '\t', ' '}) {
      const auto text = [&](const char* first, const char* second) {
        return fmt::format("{1}{0}{2}\n100{0}{3}\n200{0}850\n", separator, first, second, number);
      };
      SCOPED_TRACE(text("", ""));
      EXPECT_TRUE(refusal([&] { parse_spot_table(text("energy_MeV", "weight"), "a", {}); }));
      EXPECT_TRUE(refusal([&] { parse_curve(text("angle_deg", "mA"), "a", {{"angle_deg"}, {"mA"}}); }));
      EXPECT_TRUE(refusal([&] { parse_scan(text("depth_mm", "dose"), "a"); }));
      EXPECT_TRUE(refusal([&] { parse_weights(text("id", "weight"), "a"); }));
      EXPECT_TRUE(refusal([&] { parse_matrix(text("1", "2"), "a"); }));
    }
  }
  EXPECT_TRUE(refusal([] { parse_weights("1.200\n850\n", "a"); }));
  for (const char* text : {"depth;dose\n0;1.125\n1;0.5\n", "depth;dose\n0,5;1,125\n1;2\n",
                           "depth\tdose\n0\t1.125\n1\t2\n", "depth,dose\n0,1.125\n1,850\n"})
    EXPECT_EQ(table_of(text).number(0, 1), 1.125) << text;
}

TEST(Table, CurvesTakeAnyUnitOrderAndRemarks) {
  const auto bowtie = [](const char* text) {
    return parse_curve(text, "a", {{"angle_deg"}, {"thickness_cm"}}).curve;
  };
  for (const char* text :
       {"Angle (deg),Thickness (mm)\n0,0\n3.5,12.5\n",
        ",Al thickness [mm],Fan angle (\u00b0),Remarks\n0,0,0,thin\n1,12.5,3.5\n",
        "angle\tthickness\ndeg\tm\n0\t0\n3.5\t0.0125\n", "Angle (deg) Thickness (cm)\n0 0\n3.5 1.25\n",
        "angle_deg,thickness_cm\n-,cm\n0,0\n3.5,1.25\n"}) {
    EXPECT_EQ(bowtie(text).x, (std::vector{0.0, 3.5})) << text;
    EXPECT_NEAR(bowtie(text).y[1], 1.25, 1e-12) << text;
  }
  EXPECT_TRUE(mentions(refusal_of([&] { bowtie("angle_deg,thickness_cm,thickness_mm\n0,0,0\n1,1,1\n"); }),
                       {"2 columns"}));
}

TEST(Table, SpotsMayHaveAnIndexAndRemarks) {
  EXPECT_TRUE(mentions(refusal_of([] { parse_spot_table("energy_MeV,x_cm,size\n100,0,5 mm\n", "a", {}); }),
                       {"size"}));
  for (const char* text :
       {",energy_MeV,x_mm,weight\n0,100,-5,1200\n1,200,0,850\n",
        "Spot #;Weight;X (cm);Energy (keV);Checked\n1;1200;\u22120,5;1e5;yes\n2;850;0;2e5\n"
        "Total;2050;-0,5;3e5\n"}) {
    const std::vector<Spot> spots = parse_spot_table(text, "a", {});
    ASSERT_EQ(spots.size(), 2U) << text;
    EXPECT_NEAR((spots[0].energy_mev * spots[0].weight + spots[1].energy_mev * spots[1].weight) / 2050,
                141.46, 0.01);
    EXPECT_DOUBLE_EQ(spots[0].axes[0].position_cm, -0.5);
  }
}

TEST(Table, AMatrixWithABlankEdgeOrAnIndexIsRefused) {
  for (const auto& [text, cause] : {std::pair{"1,1,\n1,1,\n", "ends in an empty cell"},
                                    {"1\t1\t\r\n1\t1\t\r\n", "ends in an empty cell"},
                                    {"1;1\n1;1\n;\n", "line 3: a row of empty cells"},
                                    {",\n1,1\n1,1\n", "line 1: a row of empty cells"},
                                    {",1,1\n,1,1\n", "nothing in column 1"},
                                    {"0,1,1\n1,1,1\n2,1,1\n", "no index"}})
    EXPECT_TRUE(mentions(refusal_of([text = text] { parse_matrix(text, "a"); }), {cause})) << text;
}

TEST(Table, WeightsKeepTheirOrder) {
  for (const char* text :
       {"Plan A\n2\n0.5\n", "2, 0.5,\n", "2;0,5", "weight\n2\n0,5\n", "# weights\n2 0.5\n",
        "# column weight\n1 0.5\n0 2\n", ",weight\n0,2\n1,0.5\n", "name,weight\na,2\nb,0.5\nSum,2.5\n"})
    EXPECT_EQ(parse_weights(text, "a"), (std::vector{2.0, 0.5})) << text;
  EXPECT_TRUE(mentions(refusal_of([] { parse_weights(",weight\n1,0.5\n0,2\n", "a"); }), {"out of order"}));
}

TEST(Scan, DosesAreInGray) {
  const Scan scan = parse_scan("z_cm,Dose (cGy),Error (mGy)\n1,200,30\n", "a");
  EXPECT_DOUBLE_EQ(scan.points[0].value.dose, 2);
  EXPECT_DOUBLE_EQ(scan.points[0].value.uncertainty, 0.03);
  EXPECT_DOUBLE_EQ(parse_scan("z_cm,dose,sd\ncm,cGy\n1,200,3\n", "a").points[0].value.uncertainty, 0.03);
  EXPECT_DOUBLE_EQ(parse_scan("Z Cm,Dose C Gy\n1,200\n", "a").points[0].value.dose, 2);
  EXPECT_TRUE(mentions(refusal_of([] { parse_scan("# In cGy\nz_cm,dose\n1,200\n", "a"); }), {"dose_cGy"}));
  EXPECT_TRUE(mentions(refusal_of([] { parse_scan("z_cm,Dose Gy(RBE)\n1,2.2\n", "a"); }), {"by RBE"}));
  EXPECT_FALSE(scan.is_relative);
  EXPECT_TRUE(parse_scan("z_cm,dose\ncm,%\n1,100\n", "a").is_relative);
}

TEST(Scan, WaterTanksFilesHoldSeveral) {
  const std::string mcc =
      "BEGIN_SCAN_DATA\r\nBEGIN_SCAN 1\r\nSCAN_CURVETYPE=INPLANE_PROFILE\r\nSCAN_DEPTH=50.00\r\n"
      "SCAN_OFFAXIS_CROSSPLANE=2.5\r\nBEGIN_DATA\r\n-10.00\t\t500.00E-03\t\t4.2\r\n10.00\t\t1.0\t\t4."
      "2\r\nEND_DATA\r\n"
      "END_SCAN 1\r\nBEGIN_SCAN 2\r\nSCAN_CURVETYPE=PDD\r\nBEGIN_DATA\r\n5 1\r\n15 2\r\nEND_DATA\r\nEND_SCAN "
      "2\r\n";
  for (const std::string& text : std::initializer_list<std::string>{
           mcc,
           "%VNR 1.0\n= 2.5 -10 50 0.5\n= 2.5 10 50 1\n:EOM # End\n%VNR 1.0\n= 0 0 5 1\n= 0 0 15 "
           "2\n:EOM\n:EOF\n",
           "$STOM\n<+002.5 -010.0 +050.0 +000.5>\n<+002.5 +010.0 +050.0 +001.0>\n$ENOM\n"
           "$STOM\n<0 0 5 1>\n<0 0 15 2>\n$ENOM\n"}) {
    SCOPED_TRACE(text);
    EXPECT_TRUE(mentions(refusal_of([&] { parse_scan(text, "a"); }),
                         {"1, along y at 5 cm, 0.25 cm off the axis; 2, a depth dose", "--scan"}));
    const Scan profile = parse_scan(text, "a", 1);
    EXPECT_EQ(profile.in_tank_cm, (Point{0.25, 0, 5}));
    EXPECT_DOUBLE_EQ(profile.points[0].position_cm, -1);
    EXPECT_DOUBLE_EQ(profile.points[0].value.dose, 0.5);
    EXPECT_TRUE(parse_scan(text, "a", 2).is_depth);
    EXPECT_DOUBLE_EQ(parse_scan(text, "a", 2).points[1].position_cm, 1.5);
  }
  EXPECT_TRUE(
      mentions(refusal_of([&] { parse_scan(mcc.substr(0, mcc.rfind("END_DATA")), "a", 1); }), {"cut short"}));
  EXPECT_TRUE(mentions(
      refusal_of([&] { parse_scan(replaced(mcc, "SCAN_OFFAXIS_CROSSPLANE", "SCAN_ANGLE"), "a", 1); }),
      {"along an axis"}));
}

}  // namespace
}  // namespace voxdose
