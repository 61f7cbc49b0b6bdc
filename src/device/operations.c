/* What the driver prints while it compiles. First come its jobs, each with the sides of its input
 * and output, its kernel, its pool and its sources:
 *
 *     7 ( 304) NN [( 56 56 96 1, 301056, ... -> 56 56 24 1, 75264, ... k(1 1 96, 2560, 0) ... P[ 6]
 *
 * Then the regions that it has formed, and the vendor's performance model for each operation:
 *
 *     operation_name:VXNNE_OPERATOR_POOLING operation_target:VXNNE_OPERATION_TARGET_NN
 *     abs_op_id:7 uid:3 SrcBuf: DDR DstBuf: VIP_SRAM ReadBW: 640 WriteBW: 0 CycleCount: 738
 *
 * The uid comes from the name that the worker gave the call's output, and counts from 1. */
#include <limits.h>
#include <stdlib.h>

#include "device/backend.h"
#include "device/lines.h"

/* What is neither NN nor TP needs code that the driver compiles or runs itself. */
static const char *engine_named(const char *name) {
    return strncmp(name, "NN", 2) == 0 ? "NN" : strncmp(name, "TP", 2) == 0 ? "TP" : "SH";
}

/* Reads the next whole number, past blanks and punctuation. At a bracket's end there is none. */
static bool next_number(const char **rest, int64_t *out_number) {
    char *end = NULL;
    *rest += strspn(*rest, " ,(-");
    *out_number = strtoll(*rest, &end, 10);
    bool found = end != *rest && *out_number >= 0 && *out_number <= INT_MAX;
    *rest = end;
    return found;
}

static bool numbers_after(wn_line line, const char *words, int64_t *out_numbers, size_t count) {
    const char *rest = wn_line_after(line, words);
    for (size_t i = 0; rest && i < count; i++)
        if (!next_number(&rest, &out_numbers[i]))
            return false;
    return rest;
}

/* Lines of another form add nothing. */
static wn_status read_job(wn_arena *arena, wn_line line, wn_compiled *compiled) {
    int64_t number, x[3], y[5], kernel[4], pool[4], source;
    if (!numbers_after(line, "", &number, 1) || (size_t)number != compiled->job_count ||
        !numbers_after(line, " [(", x, 3) || !numbers_after(line, ") -> ", y, 5) ||
        !numbers_after(line, " k(", kernel, 4) || !numbers_after(line, " pool(", pool, 4))
        return WN_OK;
    wn_job job = {wn_line_after(line, " NN [("),
                  {x[0], x[1], x[2]},
                  {y[0], y[1], y[2]},
                  {kernel[0], kernel[1], kernel[2]},
                  WN_MAX(pool[1], 1),
                  pool[3],
                  y[4],
                  kernel[3]};
    for (const char *rest = wn_line_after(line, " P["); rest && next_number(&rest, &source);)
        if (source < number)
            WN_APPEND(arena, job.sources, job.source_count, (size_t)source);
    WN_APPEND(arena, compiled->jobs, compiled->job_count, job);
    return WN_OK;
}

static wn_status read_region(wn_arena *arena, wn_line line, wn_compiled *compiled) {
    int64_t ends[2];
    if (numbers_after(line, " Block [", ends, 2) && ends[0] <= ends[1] &&
        (size_t)ends[1] < compiled->job_count)
        WN_APPEND(arena, compiled->formed.regions, compiled->formed.count,
                  ((wn_npu_region){(size_t)ends[0], (size_t)ends[1], WN_REGION_OWN}));
    return WN_OK;
}

static int index_in(wn_line line, long first) {
    long number = strtol(wn_line_after(line, ":"), NULL, 10);
    return number >= first && number <= INT_MAX ? (int)(number - first) : -1;
}

static void read_figure(wn_line line, const wn_compiled *compiled) {
    wn_operation *operation = &compiled->operations[compiled->operation_count - 1];
    if (wn_line_starts(line, "uid:"))
        operation->call = index_in(line, 1);
    else if (wn_line_starts(line, "abs_op_id:"))
        operation->job = index_in(line, 0);
    else if (wn_line_starts(line, "CycleCount:"))
        operation->cycles += strtoull(wn_line_after(line, ":"), NULL, 10);
    else if (wn_line_starts(line, "ReadBW:") || wn_line_starts(line, "WriteBW:"))
        operation->traffic += strtoull(wn_line_after(line, ":"), NULL, 10);
    else if (wn_line_starts(line, "inputDataSize:") && (size_t)operation->job < compiled->job_count)
        compiled->jobs[operation->job].element_bytes = index_in(line, 0) / CHAR_BIT;
    else if (wn_line_starts(line, "SrcBuf:"))
        operation->reads_ddr = wn_line_after(line, "DDR");
    else if (wn_line_starts(line, "DstBuf:"))
        operation->writes_ddr = wn_line_after(line, "DDR");
}

wn_status wn_operations_parse(wn_arena *arena, wn_bytes plan, wn_compiled *compiled) {
    const char *rest = compiled->log, *value = NULL;
    bool lists_jobs = false, is_older = false;
    for (wn_line line; wn_line_next(&rest, &line);) {
        bool is_rule = wn_line_starts(line, "=");
        if (lists_jobs && is_rule)
            lists_jobs = false;
        else if (lists_jobs)
            WN_TRY(read_job(arena, line, compiled));
        else if (is_rule && wn_line_after(line, "= Final Groups Info"))
            lists_jobs = true;
        else if (is_rule && wn_line_after(line, "= Finial Groups Info"))
            lists_jobs = is_older = true;
        else if (is_rule && wn_line_after(line, "] SUCCEED"))
            WN_TRY(read_region(arena, line, compiled));
        else if ((value = wn_line_after(line, " operation_target:VXNNE_OPERATION_TARGET_")))
            WN_APPEND(arena, compiled->operations, compiled->operation_count,
                      ((wn_operation){engine_named(value), .call = -1, .job = -1}));
        else if (compiled->operation_count)
            read_figure(line, compiled);
    }
    return is_older ? wn_operations_attribute(plan, compiled) : WN_OK;
}

int wn_compiled_failed_job(const wn_compiled *compiled) {
    const char *found = compiled->log ? strstr(compiled->log, "ERROR: abs_op_id:") : NULL;
    return found ? index_in((wn_line){found + strlen("ERROR:"), (int)strlen(" abs_op_id:")}, 0)
                 : -1;
}
