#include "session/sample.h"

#include <stdlib.h>

#include "base/file.h"
#include "device/device.h"
#include "device/target.h"
#include "graph/build.h"
#include "import/model.h"
#include "oracle/oracle.h"
#include "session/gate.h"

static wn_value *add_convolution(wn_arena *arena, wn_graph *graph, wn_random *random, wn_value *x) {
    wn_tensor taps = random_tensor(arena, random, "", WAVENN_F32, WN_SHAPE(8, 8, 1, 3), -0.5, 0.5);
    wn_value *weights = wn_graph_constant(graph, taps.type, taps.shape, taps.data);
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, weights), WN_INTS("pads", 0, 1, 0, 1));
}

static wn_graph *build(wn_arena *arena, wn_random *random, wn_shape shape) {
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    wn_value *y =
        add_convolution(arena, graph, random, wn_graph_input(graph, "x", WAVENN_F32, shape));
    y = add_convolution(arena, graph, random, WN_EMIT(graph, WN_OP_Relu, WN_IN(y)));
    y = WN_EMIT(graph, WN_OP_Softmax, WN_IN(y), WN_INTS("axis", 1));
    require(y);
    y->name = "y";
    wn_graph_output(graph, y);
    assert_ok(wn_graph_tidy(graph));
    return graph;
}

/* With its last axis open. */
static sample save(wn_arena *arena, wn_graph *graph, sample model) {
    /* ONNX Runtime would otherwise open files, and report its use, from threads of its own. */
    require(setenv("ORT_DISABLE_TELEMETRY", "1", 1) == 0);
    int last = model.shape.shape.rank - 1;
    graph->inputs[0]->shape.dims[last] = graph->outputs[0]->shape.dims[last] = -1;
    wn_bytes onnx;
    assert_ok(wn_onnx_encode(arena, graph, &onnx));
    assert_ok(wn_folder_scratch(arena, &model.folder));
    model.model = sample_path(arena, &model, "model.onnx");
    assert_ok(wn_file_write(model.model, onnx.data, onnx.size, false));
    return model;
}

sample sample_create(wn_arena *arena) {
    wn_random random = {7};
    sample model = {.shape = {"x", WAVENN_F32, WN_SHAPE(1, 8, 1, 32)}};
    model.input = random_tensor(arena, &random, "x", WAVENN_F32, model.shape.shape, -2, 2);
    wn_graph *graph = build(arena, &random, model.shape.shape);
    wn_tensors outputs;
    assert_ok(wn_oracle_run(arena, graph, (wn_tensors){&model.input, 1}, &outputs));
    model.expected = outputs.items[0];
    return save(arena, graph, model);
}

sample sample_create_detector(wn_arena *arena) {
    wn_random random = {7};
    sample model = {.shape = {"x", WAVENN_F32, WN_SHAPE(1, 80, 16)}};
    model.input = random_tensor(arena, &random, "x", WAVENN_F32, model.shape.shape, -2, 2);
    wn_tensor taps = random_tensor(arena, &random, "", WAVENN_F32, WN_SHAPE(2, 80, 3), -0.02, 0.02);
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    wn_value *x = wn_graph_input(graph, "x", WAVENN_F32, model.shape.shape);
    wn_value *weights = wn_graph_constant(graph, taps.type, taps.shape, taps.data);
    wn_graph_output(graph, WN_EMIT(graph, WN_OP_Conv, WN_IN(x, weights), WN_INTS("pads", 1, 1)));
    assert_ok(wn_graph_tidy(graph));
    return save(arena, graph, model);
}

const char *sample_path(wn_arena *arena, const sample *model, const char *name) {
    const char *path = wn_arena_printf(arena, "%s/%s", model->folder, name);
    require(path);
    return path;
}

bool sample_has_simulator(void) {
    const wn_target *wave;
    assert_ok(wn_target_find("wave", &wave));
    wn_device_options options = {"sim", wave->product_id, wave->simulator, .run_id = "test"};
    wn_device *device = NULL;
    wn_status status = wn_device_open(&options, &device);
    bool present = !status;
    wavenn_error_free(wn_first_failure(status, wn_device_close(device)));
    return present;
}

wn_status sample_run(const sample *model, wavenn_session *session, double tolerance) {
    const wn_tensor *outputs;
    size_t count;
    WN_TRY(wavenn_session_run(session, &model->input, 1, &outputs, &count));
    if (count != 1 || !wn_shape_equal(&outputs->shape, &model->expected.shape) ||
        wn_compare(outputs, &model->expected, (wn_grid){0}).worst_error > tolerance)
        return wn_fail(WAVENN_OUTPUT_VERIFY, "the session's result is wrong");
    return WN_OK;
}
