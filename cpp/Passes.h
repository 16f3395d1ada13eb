#pragma once

#include "Mlir.h"

namespace smr {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace smr
