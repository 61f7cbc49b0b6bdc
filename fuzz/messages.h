/* Changes to a stored graph that leave it a sound message, which changed bytes seldom do. */
#ifndef WN_FUZZ_MESSAGES_H
#define WN_FUZZ_MESSAGES_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/random.h"

/* Changes a few fields of a .pb file. */
wn_status fuzz_change_fields(wn_arena *arena, wn_random *random, wn_bytes *messages);

#endif
