// The entry points: one for mlir-opt, and one for xpt/native.py.
#include "Xpt.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"

static void registerPasses() {
  [[maybe_unused]] static bool once = (xpt::registerXptPasses(), true);
}

extern "C" {

mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "xpt", "1", [](mlir::DialectRegistry *registry) {
            registry->insert<xpt::XptDialect>();
            registerPasses();
          }};
}

void xptRegister(mlir::MLIRContext *context) {
  registerPasses();
  context->loadDialect<xpt::XptDialect>();
}
}
