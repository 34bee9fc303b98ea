#include "recorder/support/modes.h"

_Atomic uint32_t modes = MODE_UNBOUND;
