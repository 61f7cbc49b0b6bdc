#include "import/nemo/pickle.h"

#include "fuzz.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    static const char *const allowed[] = {"torch._utils._rebuild_tensor_v2", "torch.FloatStorage",
                                          "torch.LongStorage", NULL};
    const wn_pickled *value;
    return wn_pickle_read(arena, input, allowed, &value);
}
