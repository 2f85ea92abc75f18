#pragma once

#include <stdexcept>

#include "common/mindvec.h"

namespace mindvec {

// No exception may leave a thread or cross the C interface.
template <typename Work>
Status run_for_status(Work work) {
  try {
    work();
    return kOk;
  } catch (const std::out_of_range&) {
    return kBadToken;
  } catch (const std::invalid_argument&) {
    return kBadArgument;
  } catch (const std::exception&) {
    return kOutOfResources;
  }
}

}  // namespace mindvec
