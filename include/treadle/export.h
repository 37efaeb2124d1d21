/* Which names the shared library exports. It hides all others. */
#pragma once

#define TREADLE_API __attribute__((visibility("default")))

/* For the private parts of an exported class. */
#define TREADLE_HIDDEN __attribute__((visibility("hidden")))
