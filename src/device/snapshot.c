#include "device/snapshot.h"

#include <string.h>

const struct wn_reading *wn_reading_find(wn_readings readings, const char *name) {
    for (size_t i = 0; i < readings.count; i++)
        if (strcmp(readings.items[i].name, name) == 0)
            return &readings.items[i];
    return NULL;
}

const char *wn_reading_of(wn_readings readings, const char *name) {
    const struct wn_reading *reading = wn_reading_find(readings, name);
    return reading ? reading->value : NULL;
}

wn_status wn_readings_names(wn_arena *arena, wn_readings readings, wn_texts *out_names) {
    *out_names = (wn_texts){0};
    for (size_t i = 0; i < readings.count; i++)
        WN_APPEND(arena, out_names->items, out_names->count, readings.items[i].name);
    return WN_OK;
}

json_t *wn_readings_json(wn_readings readings) {
    json_auto_t *json = json_object();
    for (size_t i = 0; i < readings.count; i++)
        if (json_object_set_new(json, readings.items[i].name,
                                wn_json_text(readings.items[i].value)))
            return NULL;
    return json_incref(json);
}

json_t *wn_holder_json(wn_holder holder) {
    return json_pack("{sI ss}", "pid", (json_int_t)holder.pid, "name", holder.name);
}

json_t *wn_snapshot_json(const wn_snapshot *s) {
    if (!s)
        return json_null();
    size_t older = s->kernel_log.count - WN_MIN(s->kernel_log.count, WN_SHORT_LOG);
    wn_texts log = older ? (wn_texts){s->kernel_log.items + older, WN_SHORT_LOG} : s->kernel_log;
    json_auto_t *holders = json_array();
    for (size_t i = 0; i < s->holder_count; i++)
        if (json_array_append_new(holders, wn_holder_json(s->holders[i])))
            return NULL;
    json_auto_t *json =
        json_pack("{ss sI ss ss ss so so so so sO so}", "boot_id", s->boot_id, "uptime_seconds",
                  (json_int_t)s->uptime_seconds, "system", s->system, "machine", s->machine,
                  "device_node", s->device_node, "parameters", wn_readings_json(s->parameters),
                  "libraries", wn_readings_json(s->libraries), "files", wn_readings_json(s->files),
                  "services", wn_readings_json(s->services), "holders", holders, "kernel_log",
                  s->has_kernel_log ? wn_json_texts(log) : json_null());
    if (s->locations.count &&
        (json_object_set_new(json, "locations", wn_readings_json(s->locations)) ||
         json_object_set_new(json, "mapped", wn_readings_json(s->mapped))))
        return NULL;
    return json_incref(json);
}

static wn_status read_readings(wn_arena *arena, json_t *json, wn_readings *out_readings) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json, name, value)
        WN_APPEND(arena, out_readings->items, out_readings->count,
                  ((struct wn_reading){name, json_string_value(value)}));
    return WN_OK;
}

static wn_status read_holders(wn_arena *arena, const json_t *json, wn_snapshot *snapshot) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        json_int_t pid = 0;
        const char *name = NULL;
        json_error_t error;
        if (json_unpack_ex(json_array_get(json, i), &error, 0, "{sI ss}", "pid", &pid, "name",
                           &name))
            return wn_unpack_failure(&error);
        WN_APPEND(arena, snapshot->holders, snapshot->holder_count, ((wn_holder){pid, name}));
    }
    return WN_OK;
}

wn_status wn_snapshot_from_json(wn_arena *arena, json_t *json, wn_snapshot *out_snapshot) {
    wn_snapshot s = {0};
    json_t *parameters, *libraries, *files, *services, *holders, *log;
    json_int_t uptime = 0;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{ss sI ss ss ss so so so so so so}", "boot_id", &s.boot_id,
                       "uptime_seconds", &uptime, "system", &s.system, "machine", &s.machine,
                       "device_node", &s.device_node, "parameters", &parameters, "libraries",
                       &libraries, "files", &files, "services", &services, "holders", &holders,
                       "kernel_log", &log) != 0)
        return wn_unpack_failure(&error);
    s.uptime_seconds = uptime;
    s.has_kernel_log = json_is_array(log);
    WN_TRY(read_readings(arena, parameters, &s.parameters));
    WN_TRY(read_readings(arena, libraries, &s.libraries));
    WN_TRY(read_readings(arena, files, &s.files));
    WN_TRY(read_readings(arena, services, &s.services));
    WN_TRY(read_readings(arena, json_object_get(json, "locations"), &s.locations));
    WN_TRY(read_readings(arena, json_object_get(json, "mapped"), &s.mapped));
    WN_TRY(read_holders(arena, holders, &s));
    WN_TRY(wn_json_to_texts(arena, log, &s.kernel_log));
    *out_snapshot = s;
    return WN_OK;
}
