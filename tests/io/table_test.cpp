#include "io/table.h"

#include <gtest/gtest.h>

#include "io/input_error.h"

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

}  // namespace
}  // namespace voxdose
