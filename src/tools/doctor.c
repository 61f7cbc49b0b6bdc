#include "tools/doctor.h"

#include <string.h>

#include "device/backend.h"
#include "device/elf.h"
#include "device/guard.h"
#include "device/lines.h"
#include "device/target.h"

typedef struct {
    wn_arena *arena;
    wn_findings *findings;
    wn_transport transport;
    wn_guard guard;
    wn_status refusal; /* why the phase guard would not let anything run */
    uint32_t product_id;
} visit;

static wn_status add(visit *self, const char *subject, wn_verdict verdict, const char *text) {
    WN_NEED(text);
    WN_APPEND(self->arena, self->findings->items, self->findings->count,
              ((wn_finding){subject, verdict, text}));
    return WN_OK;
}

#define ADD(self, subject, verdict, ...)                                                           \
    add(self, subject, verdict, wn_arena_printf((self)->arena, __VA_ARGS__))

/* Turns a failure into a finding, and frees it. */
static wn_status add_failure(visit *self, const char *subject, wn_verdict verdict,
                             wn_status failure) {
    wn_status status = ADD(self, subject, verdict, "%s", wavenn_error_message(failure));
    wavenn_error_free(failure);
    return status;
}

/* This machine. */

/* As the first chip whose own SDK it is. */
static wn_status ask_simulator(const wn_sdk *sdk, uint32_t *out_product_id) {
    const wn_target *target = NULL;
    wn_device *device = NULL;
    for (size_t i = 0; !target || target->sdk != sdk; i++)
        WN_TRY(wn_target_find(wn_target_name_at(i), &target));
    WN_TRY(wn_device_open(&(wn_device_options){"sim", target->product_id, target->simulator},
                          &device));
    wn_status status = wn_device_ask_chip(device, out_product_id);
    if (!status && *out_product_id != target->product_id)
        status = wn_fail(WAVENN_DRIVER,
                         "the simulator became chip %#x, not the %s's %#x; run "
                         "`wavenn fetch %s --force`",
                         *out_product_id, target->device, target->product_id, sdk->download);
    return wn_first_failure(status, wn_device_close(device));
}

static wn_status check_sdk(visit *self, const wn_sdk *sdk, bool is_needed) {
    const char *folder = NULL;
    wn_status failure = wn_sdk_folder(self->arena, sdk, &folder);
    if (failure)
        return add_failure(self, sdk->download, is_needed ? WN_PROBLEM : WN_NOTE, failure);
    WN_TRY(add(self, sdk->download, WN_FINE, folder));
    if (!is_needed)
        return WN_OK;
    uint32_t product_id = 0;
    failure = ask_simulator(sdk, &product_id);
    return failure ? add_failure(self, "simulator", WN_PROBLEM, failure)
                   : ADD(self, "simulator", WN_FINE, "starts, as chip %#x", product_id);
}

static wn_status check_worker(visit *self, const char *machine, wn_verdict if_missing) {
    const char *path = NULL;
    wn_bytes program;
    wn_status failure = wn_board_worker(self->arena, machine, &path, &program);
    return failure ? add_failure(self, "worker", if_missing, failure)
                   : ADD(self, "worker", WN_FINE, "%s may be staged on %s boards", path, machine);
}

/* `adb version` starts no server, and so touches no phone that happens to be plugged in. */
static wn_status check_client(visit *self) {
    wn_process client;
    wn_status failure = wn_process_run(self->arena, &(wn_command){WN_WORDS("adb", "version")},
                                       WN_HOUSEKEEPING_SECONDS, &client);
    if (failure)
        return add_failure(self, "adb", WN_NOTE, wn_hint(failure, "a Wave needs the package adb"));
    return ADD(self, "adb", WN_FINE, "%.*s; `wavenn doctor --device adb` looks at the board",
               (int)strcspn(client.text, "\n"), client.text);
}

/* A board. */

/* Stores nothing, and ends with the board's lock given up. */
static wn_status look(visit *self, const char *profile) {
    wn_guard *guard = &self->guard;
    wn_guard_verdict verdict = {0};
    WN_TRY(wn_guard_open(guard, self->arena, &self->transport, NULL));
    wn_status failure = wn_guard_choose_profile(guard, profile);
    if (!failure)
        failure = wn_guard_observe(guard, WN_LONG_LOG);
    wn_phase_unlock(&guard->phase);
    WN_TRY(failure);
    const wn_phase_record *record = guard->phase.record;
    /* A first phase would not start by itself with a profile that was asked for. */
    self->refusal = profile && !record ? wn_phase_require_ready(&guard->phase)
                                       : wn_guard_judge(guard, &verdict);
    if (verdict.is_fault)
        self->refusal =
            wn_phase_hint(&guard->phase, wn_context(self->refusal, "the next run would halt"));
    self->product_id = record && !verdict.renewal ? record->product_id : 0;
    WN_TRY(ADD(self, "board", WN_FINE, "%s (profile %s)", guard->snapshot.system,
               guard->profile.name));
    failure = wn_health_check(&guard->rules, &guard->snapshot);
    if (failure)
        return add_failure(self, "health", WN_PROBLEM, failure);
    if (!guard->snapshot.has_kernel_log)
        return ADD(self, "health", WN_NOTE,
                   "this user may not read the kernel's log, so only %s shows a fault of the NPU",
                   guard->profile.reset_counter);
    if (!guard->snapshot.kernel_log.count)
        return ADD(self, "health", WN_NOTE,
                   "`%s` prints no line; check that it would show a fault of the NPU",
                   guard->profile.kernel_log);
    return add(self, "health", WN_FINE, "the NPU may be used, and the kernel's log can be read");
}

static wn_status check_driver(visit *self) {
    const wn_profile *profile = &self->guard.profile;
    const char *module = wn_profile_path(self->arena, profile, profile->module), *text = NULL;
    const char *gal = wn_reading_of(self->guard.snapshot.locations, "libGAL.so");
    const char *openvx = wn_reading_of(self->guard.snapshot.locations, WN_OPENVX);
    WN_NEED(module);
    if (openvx)
        WN_TRY(add(self, "libOpenVX", WN_FINE, openvx));
    WN_TRY(wn_transport_shell(&self->transport, self->arena,
                              "exec 2>/dev/null; cat \"$1/version\" || tr '\\000' '\\n' <\"$2\" | "
                              "sed -n 's/.*[$]VERSION[$]\\([0-9.:]*\\).*/\\1/p'",
                              WN_WORDS(module, gal ? gal : ""), &text));
    wn_line version = wn_line_last(text);
    if (!version.length)
        return ADD(self, "driver", WN_NOTE, "its version is in neither %s nor libGAL.so", module);
    return ADD(self, "driver", WN_FINE, "galcore %.*s", version.length, version.start);
}

static wn_status check_target(visit *self) {
    if (!self->product_id && !self->refusal) {
        wn_device *device = NULL;
        wn_status failure = wn_device_open(&(wn_device_options){self->transport.name}, &device);
        if (!failure)
            self->product_id = wn_device_runtime(device)->product_id;
        self->refusal = wn_first_failure(failure, wn_device_close(device));
    }
    const wn_target *target = wn_target_with_id(self->product_id);
    if (target)
        return ADD(self, "target", WN_FINE, "%s (chip %#x)", target->name, self->product_id);
    if (!self->product_id)
        return add(self, "target", WN_NOTE,
                   "only the driver knows; it is asked once the phase is READY");
    return ADD(self, "target", WN_NOTE,
               "wavenn cannot compile for chip %#x, but `probe` runs its NBGs", self->product_id);
}

static wn_status check_shaders(visit *self) {
    const wn_target *target = wn_target_with_id(self->product_id);
    if (wn_reading_of(self->guard.snapshot.libraries, "libCLC.so"))
        return target && !wn_target_has(target, WN_ENGINE_SHADER)
                   ? add(self, "libCLC", WN_NOTE,
                         "present, but the stock board has none, and one from "
                         "another driver version crashes; remove your copy")
                   : add(self, "libCLC", WN_FINE, "present, so the driver can compile shaders");
    return target && wn_target_has(target, WN_ENGINE_SHADER)
               ? add(self, "libCLC", WN_NOTE,
                     "absent, so layers that need a shader will be refused; "
                     "install the one that belongs to this driver")
               : add(self, "libCLC", WN_FINE,
                     "absent, so only the NN and TP engines are used; add none");
}

static wn_status check_clock(visit *self) {
    const char *name = self->guard.profile.clock_parameter;
    const char *full = self->guard.profile.full_clock;
    const char *value = wn_reading_of(self->guard.snapshot.parameters, name);
    if (!value)
        return add(self, "clock", WN_NOTE,
                   "unknown; a profile's clock_parameter says where to read it");
    if (!*full || strcmp(value, full) == 0)
        return ADD(self, "clock", WN_FINE, "%s is %s Hz", name, value);
    return ADD(self, "clock", WN_NOTE,
               "%s is %s Hz and not the full %s, so timings will differ; another program has set "
               "it, as a Wave's audio service does, and wavenn never does",
               name, value, full);
}

static wn_status check_reachable_board(visit *self, const char *profile) {
    wn_status failure = look(self, profile);
    if (failure)
        return self->guard.snapshot.system ? failure
                                           : add_failure(self, "board", WN_PROBLEM, failure);
    if (self->transport.kind != WN_TRANSPORT_LOCAL)
        WN_TRY(check_worker(self, self->guard.snapshot.machine, WN_PROBLEM));
    WN_TRY(check_driver(self));
    WN_TRY(check_target(self));
    WN_TRY(check_shaders(self));
    WN_TRY(check_clock(self));
    return ADD(self, "phase", self->refusal ? WN_PROBLEM : WN_FINE, "%s",
               self->refusal ? wavenn_error_message(self->refusal) : "READY");
}

static wn_status check_board(visit *self, const char *device, const char *profile) {
    const char *subject = !device || *device == 'l' ? NULL : *device == 'a' ? "adb" : "ssh";
    wn_status failure = wn_transport_name(self->arena, device, &self->transport);
    if (failure || (failure = wn_transport_check(&self->transport)))
        return add_failure(self, subject, WN_PROBLEM, failure);
    if (subject)
        WN_TRY(ADD(self, subject, WN_FINE, "%s answers", self->transport.name));
    wn_status status = check_reachable_board(self, profile);
    wavenn_error_free(self->refusal);
    return status;
}

wn_status wn_doctor(wn_arena *arena, const char *device, const char *profile,
                    wn_findings *out_findings) {
    *out_findings = (wn_findings){0};
    visit self = {arena, out_findings};
    WN_TRY(wn_device_check_name(device));
    const wn_sdk *named = wn_sdk_named(device), *sdk = named ? named : &wn_sdks[WN_NEWER_SDK];
    WN_TRY(check_sdk(&self, sdk, wn_device_is_simulator(device)));
    if (!wn_device_is_simulator(device))
        return check_board(&self, device, profile);
    if (!named)
        WN_TRY(check_sdk(&self, &wn_sdks[WN_OLDER_SDK], false));
    WN_TRY(check_worker(&self, "aarch64", WN_NOTE));
    return check_client(&self);
}
