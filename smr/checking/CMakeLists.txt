# smr-cc --check links this into the user's program or shared library.
add_library(smr_check STATIC runtime.c)
set_target_properties(smr_check PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11)
target_compile_options(smr_check PRIVATE -O2 -Wall -Wextra)
install(TARGETS smr_check ARCHIVE DESTINATION smr)
