#include "fuzz.h"
#include "import/model.h"

/* A package stores such a model as ONNX. */
wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_graph *model;
    wn_bytes stored;
    WN_TRY(wn_model_consume(arena, input, NULL, "model.tflite", (wn_cut){0}, &model));
    WN_TRY(wn_onnx_encode(arena, model, &stored));
    return fuzz_exercise(arena, model);
}
