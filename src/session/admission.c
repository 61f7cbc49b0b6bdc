#include "session/admission.h"

#include <string.h>

#include "graph/infer.h"
#include "plan/nbg.h"

static wn_status name_runtime(wn_arena *arena, const wn_runtime *runtime, wn_link *link) {
    WN_NEED(link->runtime =
                wn_json_own(arena, json_pack("{ss ss so}", "id", runtime->id, "kind", runtime->kind,
                                             "facts", json_deep_copy(runtime->facts))));
    return WN_OK;
}

wn_status wn_link_open(wn_arena *arena, const wavenn_session_options *options,
                       const wn_target *target, const wn_sdk *sdk, bool any_board, wn_link *link) {
    wn_device_options wanted = {.name = options->device,
                                .product_id = target->product_id,
                                .simulator = target->simulator,
                                .has_shaders = wn_target_has(target, WN_ENGINE_SHADER),
                                .sdk = sdk,
                                .run_id = options->run_id,
                                .watchdog_seconds = options->watchdog_seconds,
                                .deadline_seconds = options->deadline_seconds,
                                .reporter = options->reporter};
    if (any_board && !wn_device_is_simulator(options->device))
        wanted.product_id = 0;
    WN_NEED(link->report = wn_json_own(arena, json_object()));
    link->name = options->device ? options->device : wn_device_is_simulator(NULL) ? "sim" : "local";
    WN_TRY(wn_device_open(&wanted, &link->device));
    return name_runtime(arena, wn_device_runtime(link->device), link);
}

wn_status wn_link_fit(wn_arena *arena, wn_link *link, const wn_package *package) {
    const wn_runtime *runtime = wn_device_runtime(link->device);
    bool is_former = runtime->former && !wn_build_exists(package, runtime->id) &&
                     wn_build_exists(package, runtime->former->id);
    return is_former ? name_runtime(arena, runtime->former, link) : WN_OK;
}

wn_status wn_link_close(wn_link *link) {
    wn_device *device = link->device;
    if (!device)
        return WN_OK;
    link->device = NULL;
    wn_status status = wn_device_finish(device);
    status = wn_first_failure(status, wn_device_report(device, link->report));
    return wn_first_failure(status, wn_device_close(device));
}

wn_status wn_link_record(const wn_link *link, json_t *object) {
    bool simulated = strcmp(wn_field(link->runtime, "kind"), "simulator") == 0;
    json_t *fields =
        json_pack("{so sO? sb sO?}", "device", wn_json_text(link->name), "runtime", link->runtime,
                  "simulated", simulated, "device_report", link->report);
    return wn_fields_add(object, fields);
}

/* Ends a refusal with the command that cures it. */
static wn_status cure(wn_status status, const char *command, const wn_package *package,
                      const wavenn_session_options *options) {
    return wn_hint(status, "run `wavenn %s %s%s%s`", command, package->path,
                   options->device ? " --device " : "", options->device ? options->device : "");
}

static wn_status read_receipt(wn_arena *arena, const wn_package *package, const wn_build *build,
                              wn_receipt *out_receipt) {
    WN_TRY(wn_receipt_read(arena, build, out_receipt));
    if (!out_receipt->qualified)
        return wn_fail(WAVENN_INVALID, "%s is not qualified%s", package->path,
                       out_receipt->document ? ": it failed its last qualification" : "");
    return WN_OK;
}

static wn_status check_build(wn_arena *arena, const wn_package *package,
                             const wavenn_session_options *options, bool candidate,
                             const char *runtime_id, wn_admission *admission) {
    WN_TRY(wn_build_read(arena, package, runtime_id, &admission->build));
    WN_TRY(wn_build_program(arena, package, &admission->build, false, &admission->program));
    if (options->mode == WAVENN_STRICT)
        WN_TRY(wn_program_check_strict(admission->program));
    if (candidate && admission->build.nbg_count)
        return WN_OK;
    if (admission->build.nbg_count == 0)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "no node of %s is on the NPU; `wavenn inspect %s` says why", package->path,
                       package->path);
    return cure(read_receipt(arena, package, &admission->build, &admission->receipt), "qualify",
                package, options);
}

/* Finds a build that some runtime would admit, so that no device is touched in vain. */
static wn_status check_any_build(wn_arena *arena, const wn_package *package,
                                 const wavenn_session_options *options, bool candidate,
                                 wn_admission *admission) {
    wn_paths ids;
    WN_TRY(wn_build_list(arena, package, &ids));
    if (ids.count == 0)
        return cure(
            wn_fail(WAVENN_INVALID, "%s is not compiled, and so not qualified", package->path),
            "compile", package, options);
    wn_status status = WN_OK;
    for (size_t i = 0; i < ids.count; i++) {
        WN_TRY(wn_dismiss(status));
        if (!(status = check_build(arena, package, options, candidate, ids.items[i], admission)))
            break;
    }
    return status;
}

static wn_status check_own_build(wn_arena *arena, const wn_package *package,
                                 const wavenn_session_options *options, bool candidate,
                                 wn_admission *admission) {
    WN_TRY(wn_link_fit(arena, &admission->link, package));
    const char *id = wn_field(admission->link.runtime, "id");
    const char *kind = wn_field(admission->link.runtime, "kind");
    if (strcmp(admission->build.runtime_id, id) != 0) {
        *admission = (wn_admission){.link = admission->link};
        if (!wn_build_exists(package, id))
            return cure(wn_fail(WAVENN_DRIVER,
                                "%s is not compiled and qualified for this %s's runtime (%s), and "
                                "what another runtime proved does not count here",
                                package->path, kind, id),
                        "compile", package, options);
        WN_TRY(check_build(arena, package, options, candidate, id, admission));
    }
    if (!json_equal(admission->link.runtime, admission->build.runtime))
        return wn_seal_broken("%s was compiled by other driver libraries than this %s has",
                              admission->build.folder, kind);
    return WN_OK;
}

/* The device reads and writes by the NBG's sizes, so they must be those of our buffers. */
static wn_status check_ports(wn_bytes bytes, const wn_partition *partition) {
    wn_nbg nbg;
    if (wn_nbg_read(bytes, &nbg).text)
        return WN_OK; /* The device refuses it, at the right stage. */
    size_t inputs = partition->graph->input_count, outputs = partition->graph->output_count;
    bool same = nbg.input_count == inputs && nbg.output_count == outputs;
    for (size_t i = 0; same && i < inputs + outputs; i++) {
        const wn_port *port = i < inputs ? &partition->inputs[i] : &partition->outputs[i - inputs];
        wn_nbg_tensor tensor = wn_nbg_tensor_at(&nbg, i);
        same = tensor.port.type == port->type &&
               tensor.size == wn_shape_count(&port->shape) * wn_type_size(port->type);
    }
    return same ? WN_OK
                : wn_label(wn_seal_broken("its inputs and outputs are not those of the plan"),
                           WN_NBG_STAGE, "nbg-io");
}

static wn_status load_network(wn_device *device, wn_bytes nbg, const wn_partition *partition,
                              wn_network **out_network) {
    WN_TRY(check_ports(nbg, partition));
    uint64_t macs = 0;
    WN_EACH_NODE (node, partition->graph)
        macs += wn_node_macs(node);
    return wn_device_load(device, nbg, macs, out_network);
}

wn_status wn_admit(wn_arena *arena, const wn_package *package,
                   const wavenn_session_options *options, bool candidate, wn_ledger *ledger,
                   wn_admission *admission) {
    WN_TRY(check_any_build(arena, package, options, candidate, admission));
    const wn_sdk *sdk = NULL;
    if (wn_device_is_simulator(options->device))
        WN_TRY(wn_package_sdk(package, !candidate, &sdk));
    WN_TRY(wn_link_open(arena, options, admission->program->target, sdk, false, &admission->link));
    WN_TRY(check_own_build(arena, package, options, candidate, admission));
    const wn_program *program = admission->program;
    wn_network **networks;
    WN_NEW(arena, networks, admission->build.nbg_count);
    admission->networks = networks;
    for (size_t i = 0, nbg = 0; i < program->partition_count; i++) {
        if (!program->partitions[i].on_npu)
            continue;
        WN_TRY(wn_context(load_network(admission->link.device, admission->build.nbgs[nbg].bytes,
                                       &program->partitions[i], &networks[nbg]),
                          "NBG %zu of %s", nbg, admission->build.folder));
        nbg++;
    }
    return wn_pipeline_create(arena, program, networks, options->threads, ledger,
                              &admission->pipeline);
}
