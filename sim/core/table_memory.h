#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace voxdose {

/// Where a back end keeps the constant tables that transport reads. An owner of tables builds its view by
/// passing each array through `place`, so one function serves both processors. This base class is the CPU's:
/// it lends the array itself. The GPU's makes a copy.
class TableMemory {
 public:
  TableMemory() = default;
  TableMemory(const TableMemory&) = delete;
  TableMemory& operator=(const TableMemory&) = delete;
  virtual ~TableMemory() = default;

  /// The result is valid while both `table` and this object live.
  template <class T>
  const T* place(const std::vector<T>& table) {
    return static_cast<const T*>(place_bytes(table.data(), table.size() * sizeof(T)));
  }

  /// Returns the memory for the tables of one owner. It keeps its copies as long as that owner lives, so a
  /// later run does not copy them again.
  virtual TableMemory& of(const std::shared_ptr<const void>& /*owner*/) { return *this; }

 private:
  virtual const void* place_bytes(const void* bytes, std::size_t /*size*/) { return bytes; }
};

}  // namespace voxdose
