# Shared for Python, and static for the libraries that `xpt build --emit so` links.
add_library(XptRuntime OBJECT chunks.c entry.c machine.c streams.c)
set_target_properties(XptRuntime PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11 C_VISIBILITY_PRESET hidden)
# Words are read as pointers too.
target_compile_options(XptRuntime PRIVATE -O2 -Wall -Wextra -fno-strict-aliasing)
add_library(xpt_shared SHARED $<TARGET_OBJECTS:XptRuntime>)
add_library(xpt_static STATIC $<TARGET_OBJECTS:XptRuntime>)
set_target_properties(xpt_shared xpt_static PROPERTIES OUTPUT_NAME xpt_runtime)
target_link_options(xpt_shared PRIVATE -pthread)
install(TARGETS xpt_shared xpt_static LIBRARY DESTINATION xpt ARCHIVE DESTINATION xpt)
