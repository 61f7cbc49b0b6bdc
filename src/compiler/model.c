/* The compiler's side of session/model.h. */
#include "session/model.h"

#include "compiler/passes/specialise.h"
#include "import/model.h"

wn_status wn_model_open(wn_arena *owner, const char *path, wn_graph **out_graph) {
    return wn_model_read(owner, path, out_graph);
}

wn_status wn_model_specialise(wn_arena *owner, const wn_graph *model, wn_tensors bindings,
                              wn_graph **out_graph) {
    return wn_specialise(owner, model, bindings, out_graph);
}
