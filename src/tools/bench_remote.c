/* The benchmark on a remote board. The worker times it there, as a launch would drown a call. */
#include <math.h>
#include <string.h>

#include "device/bench.h"
#include "session/inputs.h"
#include "session/state.h"
#include "tools/agreement.h"
#include "tools/bench.h"
#include "tools/series.h"

/* Each network gets what it got in the session's last run, and fresh room for its outputs. */
static wn_status list_networks(wn_arena *arena, const wavenn_session *session,
                               const wn_batch *fresh, wn_board_bench *bench) {
    const wn_program *program = session->npu.program;
    wn_bench_network *networks = NULL;
    for (size_t i = 0; i < program->partition_count; i++) {
        if (!program->partitions[i].on_npu)
            continue;
        wn_bench_network entry = {session->npu.networks[bench->network_count],
                                  (const void *const *)session->single.raw_inputs[i],
                                  fresh->raw_outputs[i]};
        WN_APPEND(arena, networks, bench->network_count, entry);
    }
    bench->networks = networks;
    return WN_OK;
}

static wn_status check_repeated(const wavenn_session *session, const wn_batch *fresh) {
    const wn_program *program = session->npu.program;
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        for (size_t j = 0; partition->on_npu && j < partition->graph->output_count; j++) {
            const wn_port *port = &partition->outputs[j];
            if (memcmp(fresh->raw_outputs[i][j], session->single.raw_outputs[i][j],
                       wn_shape_count(&port->shape) * wn_type_size(port->type)) != 0)
                return wn_label(wn_fail(WAVENN_OUTPUT_VERIFY,
                                        "the NPU gave another '%s' for the same inputs",
                                        partition->graph->outputs[j]->name),
                                WN_NBG_STAGE, "semantic");
        }
    }
    return WN_OK;
}

/* The worker reads the thread's clock around the copies, so a bare run has no such figure. */
static wn_status record_series(const wn_board_timings *timings, size_t pairs, bool with_copies,
                               json_t *object) {
    WN_SCRATCH(scratch);
    wn_series series;
    const wn_device_timing *sides[WN_SIDES] = {[WN_OURS] = timings->npu, [WN_PEER] = timings->peer};
    WN_TRY(wn_series_create(&scratch, pairs, timings->peer != NULL, &series));
    for (int side = 0; side < WN_SIDES && sides[side]; side++)
        for (size_t i = 0; i < pairs; i++) {
            const wn_device_timing *timing = &sides[side][i];
            series.wall[side][i] = with_copies ? timing->total_seconds : timing->run_seconds;
            series.thread[side][i] = timing->thread_seconds;
        }
    if (!with_copies)
        series.thread[WN_OURS] = series.thread[WN_PEER] = NULL;
    return wn_series_record(&series, object);
}

static wn_status dispatch(wn_arena *arena, wavenn_session *session, const wn_board_bench *bench,
                          wn_board_timings *out_timings) {
    wn_ledger *ledger = &session->ledger;
    size_t runs = bench->warm_up_pairs + bench->pairs;
    ledger->dispatches += runs * bench->network_count;
    wn_status status = wn_device_bench(session->npu.link.device, arena, bench, out_timings);
    ledger->dispatch_failed = status != WN_OK;
    WN_TRY(status);
    ledger->confirmed += runs * bench->network_count;
    ledger->runs += runs;
    return WN_OK;
}

wn_status wn_bench_remote(wavenn_session *session, wn_bytes onnx, size_t pairs, json_t *result) {
    WN_SCRATCH(scratch);
    wn_batch fresh;
    wn_board_timings timings;
    wn_board_bench bench = {.onnx = onnx,
                            .inputs = session->last_inputs,
                            .warm_up_pairs = WN_WARM_UP_PAIRS,
                            .pairs = pairs};
    WN_TRY(wn_batch_create(&scratch, session->npu.pipeline, 1, &fresh));
    WN_TRY(list_networks(&scratch, session, &fresh, &bench));
    WN_TRY(wn_tensors_alloc(&scratch, wn_session_body_outputs(session), &bench.outputs));
    if (session->ledger.cpu_sessions || session->graph->tail)
        wn_notice(session->options.reporter,
                  "only the NPU's partitions are timed; for the whole model, run `wavenn bench "
                  "--device local` on the board");
    WN_TRY(dispatch(&scratch, session, &bench, &timings));
    WN_TRY(check_repeated(session, &fresh));

    wn_comparison between = {.worst_error = timings.peer ? 0 : NAN};
    if (timings.peer)
        wn_outputs_compare(wn_session_body_outputs(session), bench.outputs, NULL, &between);
    const char *version = timings.peer_library ? strstr(timings.peer_library, ".so.") : NULL;
    WN_TRY(wn_json_set(result, "peer_difference", wn_json_number(between.worst_error)));
    WN_TRY(wn_json_set(result, "peer_version", wn_json_text(version ? version + 4 : NULL)));
    WN_TRY(record_series(&timings, pairs, false, result));
    return record_series(&timings, pairs, true, json_object_get(result, "with_copies"));
}
